//! The page's own JSON reader, held against serde_json.

use brooklet::chat::{MessageView, json};

use crate::mutation::{documents, mutate_json};
use crate::runner::fuzz;

#[test]
fn reads_what_the_server_writes() {
    let seeds = documents(include_str!("seeds/views.jsonl"));
    assert!(seeds.iter().all(|seed| json::parse::<MessageView>(&seed.to_string()).is_some()));
    let generate = |rng: &mut fastrand::Rng| {
        let mut view = rng.choice(&seeds).unwrap().clone();
        (0..rng.u8(1..3)).for_each(|_| mutate_json(&mut view, rng.choice(&seeds).unwrap(), rng));
        view.to_string().into_bytes()
    };
    fuzz(500, generate, |case, _| {
        let text = String::from_utf8_lossy(case);
        let (ours, theirs) = (json::parse::<MessageView>(&text), serde_json::from_str::<MessageView>(&text).ok());
        assert!(ours.is_none() || theirs.is_none() || ours == theirs, "{ours:?}");
        if let Some(view) = theirs {
            assert_eq!(json::parse(&serde_json::to_string(&view).unwrap()), Some(view));
        }
    });
}
