//! Runs a provider's bytes through the decoder and the fragment accumulator.

use brooklet::chat::Code;
use brooklet::providers::{Output, Protocol, Quirks};
use brooklet::tools::Accumulator;

#[derive(Debug, Default, PartialEq)]
pub struct Decoded {
    pub text: String,
    pub reasoning: String,
    /// Each as its name, a space and its arguments.
    pub calls: Vec<String>,
    pub sources: Vec<String>,
    pub finish_reason: Option<String>,
    pub cut_short: bool,
    pub usage: Option<(u64, u64)>,
    pub error: Option<Code>,
}

/// Checks that it makes no difference how the bytes arrive.
pub fn decode_at_any_split(bytes: &[u8], dialect: (Protocol, Quirks)) -> Decoded {
    let whole = decode([bytes], dialect);
    for size in [1, 2, 3, 7, 64, 1000] {
        assert_eq!(decode(bytes.chunks(size), dialect), whole, "in pieces of {size}");
    }
    // Every place in a short stream, and an even sample of a long one.
    for at in (1..bytes.len()).step_by(1 + bytes.len().pow(2) / 2_000_000) {
        assert_eq!(decode([&bytes[..at], &bytes[at..]], dialect), whole, "split at {at}");
    }
    whole
}

fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, dialect: (Protocol, Quirks)) -> Decoded {
    let (mut decoder, mut outputs) = (dialect.0.decoder(dialect.1), Vec::new());
    let ending = pieces.into_iter().map(|piece| decoder.push(piece, &mut outputs)).find(|more| *more != Ok(true));
    let error = ending.map_or_else(|| decoder.end(&mut outputs).err(), Result::err);
    let report = decoder.close(&mut outputs);

    let (mut text, mut reasoning, mut fragments) = (String::new(), String::new(), Accumulator::default());
    let mut sources = Vec::new();
    for output in outputs {
        match output {
            Output::Text(more) => text += &more,
            Output::Reasoning(more) => reasoning += &more,
            Output::CallFragment(fragment) => drop(fragments.push(fragment).unwrap()),
            Output::Source(source) => sources.push(source.url),
            Output::Notice(notice) => panic!("a decoder has nothing to say of its own: {notice:?}"),
        }
    }
    Decoded {
        text,
        reasoning,
        calls: fragments.take().iter().map(|call| format!("{} {}", call.name, call.arguments)).collect(),
        sources,
        cut_short: report.was_cut_short(),
        finish_reason: report.finish_reason,
        usage: report.usage.map(|usage| (usage.input_tokens, usage.output_tokens)),
        error: error.map(|failure| failure.code),
    }
}
