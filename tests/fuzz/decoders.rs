//! Providers' streams, with odd events and odd framing.

use brooklet::chat::{Failure, Part};
use brooklet::providers::transcript::Slot;
use brooklet::providers::{Output, Protocol, Quirks, Report};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::mutation::{cut, documents, mutate_bytes, mutate_json};
use crate::runner::fuzz;

const WORDS: &[&str] = &[
    "\n",
    "\r",
    "\r\n",
    "\n\n",
    "\u{feff}",
    "\ndata:",
    "\n: ping\n",
    "\nretry: 1\n",
    "\nid: \0\n",
    "\nevent: error\n",
    "\nerror: {\"code\":429}\n",
    "\n\ndata: [DONE]\n\n",
    "\n\n{\"error\":{\"code\":503}}",
];

fn stream(seeds: &[Vec<Value>], rng: &mut Rng) -> Vec<u8> {
    let seed = &seeds[if rng.bool() { 0 } else { rng.usize(..seeds.len()) }];
    let mut events: Vec<_> = seed.iter().filter(|_| rng.usize(..seed.len()) < 12).cloned().collect();
    for _ in 0..rng.usize(..6).min(events.len()) {
        let (at, donor) = (rng.usize(..events.len()), rng.choice(&seeds[0]).unwrap());
        if rng.u8(..4) == 0 { events.insert(at, donor.clone()) } else { mutate_json(&mut events[at], donor, rng) }
    }
    let end = rng.choice(["\n\n", "\r\n\r\n", "\r\r"]).unwrap();
    let mut bytes = events.iter().map(|event| format!("data: {event}{end}")).collect::<String>().into_bytes();
    (0..rng.u8(..5).saturating_sub(2)).for_each(|_| mutate_bytes(&mut bytes, WORDS, rng));
    bytes
}

fn decode<'a>(
    protocol: Protocol,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<Output>, Report, Option<Failure>) {
    let (mut decoder, mut outputs) = (protocol.decoder(Quirks::default()), Vec::new());
    let ending = pieces.into_iter().map(|piece| decoder.push(piece, &mut outputs)).find(|more| *more != Ok(true));
    let failure = ending.map_or_else(|| decoder.end(&mut outputs).err(), Result::err);
    let report = decoder.close(&mut outputs);
    (outputs, report, failure)
}

fn check(protocol: Protocol, bytes: &[u8], rng: &mut Rng) {
    let whole = decode(protocol, [bytes]);
    let pieces = if rng.u8(..4) == 0 { bytes.chunks(1).collect() } else { cut(bytes, 40, rng) };
    assert_eq!(decode(protocol, pieces), whole);

    let (outputs, Report { mut echo, .. }, _) = whole;
    assert!(outputs.iter().map(Output::size).sum::<usize>() <= 3 * bytes.len());
    // The next request cuts the text by these counts.
    let laid_out = echo.layout.iter().map(|slot| if let Slot::Text { bytes, .. } = slot { *bytes } else { 0 });
    let text = outputs.iter().filter(|output| matches!(output, Output::Text(_))).map(Output::size);
    assert!(protocol == Protocol::Chat || laid_out.sum::<usize>() == text.sum::<usize>());

    for output in outputs {
        if let Output::CallFragment(fragment) = output {
            echo.calls.extend(fragment.echo.map(|data| ("id".into(), data)));
        }
    }
    let stored = serde_json::to_string(&[Part::Handover(json!(echo))]).unwrap();
    serde_json::from_str::<Vec<Part>>(&stored).expect("what is stored can be read back");
}

fn fuzz_protocol(protocol: Protocol, own_seed: &str, recordings: &str) {
    let mut seeds = vec![documents(own_seed)];
    let folder = format!("{}/../shared/recordings/{recordings}", env!("CARGO_MANIFEST_DIR"));
    match std::fs::read_dir(&folder) {
        Ok(files) => {
            let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
            paths.sort();
            seeds.extend(paths.iter().map(|path| documents(&std::fs::read_to_string(path).unwrap())));
        }
        Err(_) => eprintln!("skipped the recordings as seeds: there is no {folder}"),
    }
    fuzz(300, |rng| stream(&seeds, rng), |case, rng| check(protocol, case, rng));
}

#[test]
fn chat_completions() {
    fuzz_protocol(Protocol::Chat, include_str!("seeds/chat.jsonl"), "openai-chat");
}

#[test]
fn responses() {
    fuzz_protocol(Protocol::Responses, include_str!("seeds/responses.jsonl"), "openai-responses");
}

#[test]
fn anthropic() {
    fuzz_protocol(Protocol::Anthropic, include_str!("seeds/anthropic.jsonl"), "anthropic");
}

#[test]
fn gemini() {
    fuzz_protocol(Protocol::Gemini, include_str!("seeds/gemini.jsonl"), "gemini");
}
