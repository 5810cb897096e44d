//! Separates reasoning that a server leaves in the text, between `<think>` and `</think>`.

use super::Output;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
/// An answer that opens with more blank space than this is not waited for.
const MAX_LEADING_SPACE: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Only here is an opening tag recognised: later, it is the model writing about tags.
    Start,
    Thinking,
    /// Skipping the blank lines that follow the closing tag.
    Closed,
    Text,
}

pub struct ThinkTags {
    state: State,
    /// What may yet turn out to be a tag.
    held: String,
}

impl ThinkTags {
    pub fn new(already_open: bool) -> Self {
        Self { state: if already_open { State::Thinking } else { State::Start }, held: String::new() }
    }

    pub fn push(&mut self, text: String, out: &mut Vec<Output>) {
        if self.state == State::Text {
            return emit(Output::Text, text, out);
        }
        self.held.push_str(&text);
        if self.state == State::Start {
            let start = self.held.trim_start();
            match start.strip_prefix(OPEN) {
                _ if self.held.len() - start.len() > MAX_LEADING_SPACE => self.state = State::Text,
                Some(rest) => (self.held, self.state) = (rest.to_owned(), State::Thinking),
                None if OPEN.starts_with(start) => return,
                None => self.state = State::Text,
            }
        }
        if self.state == State::Thinking {
            let Some((reasoning, rest)) = self.held.split_once(CLOSE) else {
                let partial_tag = (1..CLOSE.len()).rfind(|&len| self.held.ends_with(&CLOSE[..len])).unwrap_or(0);
                return emit(Output::Reasoning, self.held.drain(..self.held.len() - partial_tag).collect(), out);
            };
            emit(Output::Reasoning, reasoning.to_owned(), out);
            (self.held, self.state) = (rest.to_owned(), State::Closed);
        }
        if self.state == State::Closed {
            self.held = self.held.trim_start().to_owned();
            if self.held.is_empty() {
                return;
            }
            self.state = State::Text;
        }
        self.flush(out);
    }

    pub fn flush(&mut self, out: &mut Vec<Output>) {
        let kind = if self.state == State::Thinking { Output::Reasoning } else { Output::Text };
        emit(kind, std::mem::take(&mut self.held), out);
    }
}

fn emit(kind: fn(String) -> Output, text: String, out: &mut Vec<Output>) {
    if !text.is_empty() {
        out.push(kind(text));
    }
}
