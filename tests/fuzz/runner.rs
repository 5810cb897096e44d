//! Runs cases, and shrinks those that fail. A case is bytes, and its check draws its chances from their hash.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::time::{Duration, Instant};

use fastrand::Rng;

const SHRINKING_TIME: Duration = Duration::from_secs(3);

thread_local! {
    /// While a case runs, its panic goes here in place of the terminal.
    static FAULT: RefCell<Option<Fault>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Fault {
    place: String,
    message: String,
}

/// Without `FUZZ_SECONDS`, it runs the first `usual` seeds.
pub fn fuzz(usual: u64, generate: impl Fn(&mut Rng) -> Vec<u8>, check: impl Fn(&[u8], &mut Rng)) {
    let time = std::env::var("FUZZ_SECONDS").ok().map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let name = std::thread::current().name().unwrap().replace("::", "-");
    let (started, first_seed) = (Instant::now(), time.map_or(0, |_| fastrand::u64(..u64::MAX / 2)));
    let (mut cases, mut slowest, mut faults) = (0, Duration::ZERO, BTreeMap::new());
    while time.map_or(cases < usual, |time| started.elapsed() < time) {
        let case = generate(&mut Rng::with_seed(first_seed + cases));
        cases += 1;
        if time.is_some() {
            // For a hang or an abort, which nothing here outlives.
            std::fs::write(format!("{}/fuzz-{name}", env!("CARGO_TARGET_TMPDIR")), &case).unwrap();
        }
        let began = Instant::now();
        let fault = run(&case, &check);
        slowest = slowest.max(began.elapsed());
        if let Some(fault) = fault {
            faults.entry(fault.place.clone()).or_insert_with(|| shrink(case, fault, &check));
        }
    }
    println!("{name}: {cases} cases, of which the slowest took {slowest:.0?}");
    assert!(faults.is_empty(), "\n{}", faults.into_values().collect::<Vec<_>>().join("\n\n"));
}

fn run(case: &[u8], check: &impl Fn(&[u8], &mut Rng)) -> Option<Fault> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            FAULT.with_borrow_mut(|fault| match fault {
                Some(fault) => {
                    *fault = Fault { place: info.location().unwrap().to_string(), message: info.to_string() }
                }
                None => usual(info),
            })
        }));
    });
    let mut rng = Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one(case));
    FAULT.set(Some(Fault::default()));
    let result = panic::catch_unwind(AssertUnwindSafe(|| check(case, &mut rng)));
    FAULT.take().filter(|_| result.is_err())
}

/// Takes out ever shorter pieces, as long as the case fails in the same place.
fn shrink(mut case: Vec<u8>, mut fault: Fault, check: &impl Fn(&[u8], &mut Rng)) -> String {
    let (started, mut length) = (Instant::now(), case.len() / 2);
    while length > 0 {
        let mut at = 0;
        while at + length <= case.len() && started.elapsed() < SHRINKING_TIME {
            let shorter = [&case[..at], &case[at + length..]].concat();
            match run(&shorter, check).filter(|found| found.place == fault.place) {
                Some(found) => (case, fault) = (shorter, found),
                None => at += length,
            }
        }
        length /= 2;
    }
    format!("{:.2000}\nfor b\"{}\"", fault.message, case.escape_ascii())
}
