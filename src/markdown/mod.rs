//! Markdown to safe HTML, at a flat cost per delta. The server and the page share this one renderer.
//!
//! Text is cut into segments. A segment is parsed for good once it has settled, and only the short tail after it
//! is parsed again as text arrives. Cuts depend on the text alone, so how it was delivered cannot change the result.

mod builder;
mod highlight;
mod inline;
mod masks;
mod math_spans;
mod mathml;
mod parse;
mod segments;
mod tokens;
mod unfinished;

#[cfg(test)]
mod tests;

pub use tokens::{Element, Token, escape, to_html};

use builder::Builder;
use parse::References;
use segments::Segments;
use tokens::Html;

#[derive(Debug, Clone)]
pub struct Options {
    /// Keeps the footnote ids of one text apart from another's on the same page.
    pub id_prefix: String,
    pub labels: &'static Labels,
    /// Without one, an image's placeholder is a link.
    pub has_script: bool,
}

/// The words that the renderer adds, in the reader's language.
#[derive(Debug)]
pub struct Labels {
    pub copy_code: &'static str,
    /// `{}` stands for the host.
    pub load_image: &'static str,
    pub task_done: &'static str,
    pub task_open: &'static str,
}

/// All `settled` tokens so far, followed by the latest `tail`, are the whole document.
#[derive(Debug)]
pub struct Update {
    pub settled: Vec<Token>,
    pub tail: Vec<Token>,
}

#[derive(Debug)]
pub enum Ending {
    /// Takes the place of the last tail.
    Rest(Vec<Token>),
    /// Takes the place of everything: a late link definition or footnote has completed settled text.
    Whole(Vec<Token>),
}

pub struct Stream {
    options: Options,
    segments: Segments,
    builder: Builder,
    references: References,
}

impl Stream {
    pub fn new(options: Options) -> Self {
        Self { options, segments: Segments::default(), builder: Builder::default(), references: References::default() }
    }

    /// How many bytes have been pushed.
    pub fn pushed(&self) -> usize {
        self.segments.text().len()
    }

    /// The tail is shown as it will most likely turn out, without the marks of unfinished syntax.
    pub fn push(&mut self, text: &str) -> Update {
        let settled = self.settle(text);
        let events = self.segments.preview(&self.references);
        Update { settled, tail: self.builder.clone().finish(&events, &self.options) }
    }

    pub fn finish(mut self, text: &str) -> Ending {
        let tokens = self.settle_all(text);
        match self.rewound() {
            Some(mut again) => Ending::Whole(again.settle_all(self.segments.text())),
            None => Ending::Rest(tokens),
        }
    }

    /// A stream that knows the definitions that came too late for this one, if any did.
    fn rewound(&mut self) -> Option<Self> {
        let references = std::mem::take(&mut self.references);
        references.came_late().then(|| Self { references: references.rewound(), ..Self::new(self.options.clone()) })
    }

    /// A segment at a time, since tokens can take ten times the memory of their HTML.
    fn settle_as_html(&mut self, text: &str) -> Html {
        self.segments.push(text);
        let mut html = Html::default();
        while let Some(segment) = self.segments.next(&mut self.references) {
            html.write(&self.builder.settle(&segment, &self.options));
        }
        html
    }

    fn all_as_html(&mut self, text: &str) -> String {
        let mut html = self.settle_as_html(text);
        html.write(&self.settle_all(""));
        html.text
    }

    fn settle(&mut self, text: &str) -> Vec<Token> {
        self.segments.push(text);
        let mut tokens = Vec::new();
        while let Some(segment) = self.segments.next(&mut self.references) {
            tokens.extend(self.builder.settle(&segment, &self.options));
        }
        tokens
    }

    fn settle_all(&mut self, text: &str) -> Vec<Token> {
        let mut tokens = self.settle(text);
        let events = self.segments.last(&mut self.references);
        tokens.extend(std::mem::take(&mut self.builder).finish(&events, &self.options));
        tokens
    }
}

pub fn render(text: &str, options: Options) -> String {
    let mut stream = Stream::new(options);
    let html = stream.all_as_html(text);
    stream.rewound().map_or(html, |mut again| again.all_as_html(text))
}

/// For a text that is still being written.
pub fn render_unfinished(text: &str, options: Options) -> String {
    let mut stream = Stream::new(options);
    let mut html = stream.settle_as_html(text);
    html.write(&stream.push("").tail);
    html.text
}
