//! Reasoning between tags, in the text of an answer.

use brooklet::providers::{Output, ThinkTags};

use crate::mutation::cut_text;
use crate::runner::fuzz;

const WORDS: [&str; 12] =
    ["<think>", "<think>", "</think>", "</think>", "<", "</", "think", ">", " ", "\n", "\u{3000}", "한"];

/// The reasoning, and the text.
fn separate(pieces: Vec<String>, already_open: bool) -> (String, String) {
    let (mut tags, mut outputs) = (ThinkTags::new(already_open), Vec::new());
    pieces.into_iter().for_each(|piece| tags.push(piece, &mut outputs));
    tags.flush(&mut outputs);
    let (mut reasoning, mut text) = (String::new(), String::new());
    for output in outputs {
        match output {
            Output::Reasoning(more) if text.is_empty() => reasoning += &more,
            Output::Text(more) => text += &more,
            other => panic!("out of place: {other:?}"),
        }
    }
    (reasoning, text)
}

#[test]
fn are_found_in_any_pieces() {
    let generate = |rng: &mut fastrand::Rng| {
        let space = " ".repeat(if rng.u8(..8) == 0 { rng.usize(..100) } else { 0 });
        (0..rng.u8(..10)).fold(space, |text, _| text + rng.choice(WORDS).unwrap()).into_bytes()
    };
    fuzz(3000, generate, |case, rng| {
        let (text, already_open) = (String::from_utf8_lossy(case).into_owned(), rng.u8(..4) == 0);
        let whole = separate(vec![text.clone()], already_open);
        assert_eq!(separate(cut_text(&text, 20, rng), already_open), whole);
        if !already_open && !text.trim_start().starts_with("<think>") {
            assert_eq!(whole, (String::new(), text));
        }
    });
}
