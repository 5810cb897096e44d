//! Reads the elements of a JSON array one at a time, so that memory holds one chat, and a bad one costs only itself.

use std::io::{self, BufRead};

use serde::Deserialize;
use serde_json::Value;

pub const MAX_CHAT_BYTES: usize = 64_000_000;
/// LibreChat's tree takes two levels for each message.
pub const MAX_DEPTH: usize = 10_000;
/// Once it is parsed, a value of two bytes takes a hundred or more.
pub const MAX_VALUES: usize = 3_000_000;

/// A file that is one object, or several in a row, counts as an array of them.
pub struct Elements<R> {
    reader: R,
    text: Vec<u8>,
}

pub struct Element {
    /// Or why it cannot be read.
    pub value: Result<Value, String>,
    pub bytes: usize,
    pub depth: usize,
}

#[derive(Default)]
struct Scan {
    depth: usize,
    deepest: usize,
    values: usize,
    in_string: bool,
    is_escaped: bool,
}

impl<R: BufRead> Elements<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, text: Vec::new() }
    }

    /// Whether it begins as JSON does. Nothing is used up.
    pub fn is_json(&mut self) -> io::Result<bool> {
        let start = self.reader.fill_buf()?.trim_prefix("\u{feff}".as_bytes()).trim_ascii_start();
        Ok(matches!(start, [b'[' | b'{', 1..=255, ..]))
    }

    /// The caller's stack must have room for `MAX_DEPTH` levels.
    pub fn next(&mut self) -> io::Result<Option<Element>> {
        let (mut scan, mut bytes) = (Scan::default(), 0);
        self.text.clear();
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                let reason = "the file ends in the middle of it, or is damaged there. No chat after it was read";
                let cut = || Element { value: Err(reason.into()), bytes, depth: scan.deepest };
                return Ok((scan.depth > 0).then(cut));
            }
            let (start, end) = scan.run(buffer);
            let piece = &buffer[start..end.unwrap_or(buffer.len())];
            bytes += piece.len();
            if bytes <= MAX_CHAT_BYTES {
                self.text.extend_from_slice(piece);
            }
            let used = end.unwrap_or(buffer.len());
            self.reader.consume(used);
            if end.is_some() {
                let value = match scan.deepest {
                    _ if bytes > MAX_CHAT_BYTES => Err(format!("it is over {} MB", MAX_CHAT_BYTES / 1_000_000)),
                    _ if scan.values > MAX_VALUES => {
                        Err(format!("it has over {} million values", MAX_VALUES / 1_000_000))
                    }
                    ..=MAX_DEPTH => parse(&mut self.text),
                    _ => Err(format!("it is nested over {MAX_DEPTH} levels deep")),
                };
                return Ok(Some(Element { value, bytes, depth: scan.deepest }));
            }
        }
    }
}

impl Scan {
    /// Where the part of the object that is in this buffer begins, and where the object ends, if it does.
    fn run(&mut self, buffer: &[u8]) -> (usize, Option<usize>) {
        let mut start = if self.depth > 0 { 0 } else { buffer.len() };
        for (at, byte) in buffer.iter().enumerate() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.is_escaped = *byte == b'\\',
                b'{' if self.depth == 0 => (start, self.depth, self.deepest) = (at, 1, 1),
                _ if self.depth == 0 => {}
                b',' => self.values += 1,
                b'{' | b'[' => {
                    (self.depth, self.values) = (self.depth + 1, self.values + 1);
                    self.deepest = self.deepest.max(self.depth);
                }
                b'}' | b']' if self.depth == 1 => return (start, Some(at + 1)),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        (start, None)
    }
}

fn parse(text: &mut [u8]) -> Result<Value, String> {
    mend_surrogates(text);
    let mut parser = serde_json::Deserializer::from_slice(text);
    parser.disable_recursion_limit();
    Value::deserialize(&mut parser).map_err(|error| format!("it is not valid JSON ({error})"))
}

/// JavaScript and Python write half an emoji where a text was cut, and Rust has no such character.
fn mend_surrogates(text: &mut [u8]) {
    let half = |text: &[u8]| match text {
        [b'\\', b'u', b'd' | b'D', digit @ (b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F'), _, _, ..] => {
            Some(digit.to_ascii_lowercase() < b'c')
        }
        _ => None,
    };
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += found;
        match half(&text[at..]) {
            Some(true) if half(&text[at + 6..]) == Some(false) => at += 6,
            Some(_) => text[at + 2..at + 6].copy_from_slice(b"fffd"),
            None => {}
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn elements_are_the_same_in_buffers_of_any_size() {
        let text =
            r#"[ {"a":"}\"\\","b":[{}]}, null, "{", {"bad":}, {"c":"\ud83d \ude42 \ud83d\ude42 \\ud83d"}, {"cut":["#;
        for size in 1..text.len() {
            let mut elements = Elements::new(io::BufReader::with_capacity(size, text.as_bytes()));
            let values: Vec<_> =
                std::iter::from_fn(|| elements.next().unwrap()).map(|element| element.value.ok()).collect();
            assert_eq!(
                values,
                [Some(json!({ "a": "}\"\\", "b": [{}] })), None, Some(json!({ "c": "� � 🙂 \\ud83d" })), None]
            );
        }
    }
}
