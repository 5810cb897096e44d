//! Tool call fragments, with any indexes, ids and names.

use std::collections::HashSet;

use brooklet::chat::CallFragment;
use brooklet::tools::Accumulator;

use crate::runner::fuzz;

fn fragment(&[index, id, name, arguments]: &[u8; 4]) -> CallFragment {
    let pick = |words: &[&str], byte: u8| words[usize::from(byte) % words.len()].to_owned();
    CallFragment {
        index: [None, Some(0), Some(0), Some(1), Some(i64::MIN), Some(index.into())][usize::from(index) % 6],
        id: Some(pick(&["", "", "", "x", "y", "z"], id)).filter(|id| !id.is_empty()),
        name: Some(pick(&["", "", "f", "g"], name)).filter(|name| !name.is_empty()),
        arguments: pick(&["", "", "{}", "{", "}", r#"{"a":"#, r#""\"}""#, "\"", "\\", "1}"], arguments),
        echo: None,
    }
}

/// Each call's name and arguments, or `None` if there were too many.
fn collect(fragments: impl IntoIterator<Item = CallFragment>) -> Option<Vec<(String, String)>> {
    let (mut accumulator, mut announced, mut bytes) = (Accumulator::default(), HashSet::new(), 0);
    for fragment in fragments {
        bytes += fragment.arguments.len();
        if let Some(call) = accumulator.push(fragment).ok()? {
            assert!(announced.insert((call.id.clone(), call.name.clone())), "a call is announced once");
        }
    }
    let calls = accumulator.take();
    let named = calls.iter().filter(|call| !call.name.is_empty()).map(|call| (call.id.clone(), call.name.clone()));
    assert_eq!(announced, named.collect());
    assert_eq!(calls.iter().map(|call| &call.id).collect::<HashSet<_>>().len(), calls.len());
    assert_eq!(calls.iter().map(|call| call.arguments.len()).sum::<usize>(), bytes);
    Some(calls.into_iter().map(|call| (call.name, call.arguments)).collect())
}

#[test]
fn loses_nothing_wherever_arguments_are_cut() {
    let generate = |rng: &mut fastrand::Rng| (0..4 * rng.choice([3, 8, 80]).unwrap()).map(|_| rng.u8(..)).collect();
    fuzz(1000, generate, |case, rng| {
        let fragments = case.as_chunks().0.iter().map(fragment);
        let halves = fragments.clone().flat_map(|mut first| {
            let arguments = first.arguments.split_off(rng.usize(1..9).min(first.arguments.len()));
            let second = CallFragment { arguments, name: None, ..first.clone() };
            [first, second]
        });
        assert_eq!(collect(halves), collect(fragments));
    });
}
