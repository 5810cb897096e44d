//! The renderer's output. Names are static and everything else is text, so no input can become markup.

const VOID_ELEMENTS: [&str; 3] = ["br", "hr", "input"];

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Open(Element),
    Text(String),
    Close,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Element {
    pub name: &'static str,
    pub attributes: Vec<(&'static str, String)>,
}

impl Element {
    /// No HTML element that we write starts with this letter, and every MathML element does.
    pub fn is_math(&self) -> bool {
        self.name.starts_with('m')
    }
}

#[derive(Default)]
pub(super) struct Tokens(pub Vec<Token>);

impl Tokens {
    pub fn open(&mut self, name: &'static str, attributes: &[(&'static str, &str)]) {
        let attributes = attributes.iter().map(|&(name, value)| (name, printable(value))).collect();
        self.0.push(Token::Open(Element { name, attributes }));
    }

    pub fn close(&mut self) {
        self.0.push(Token::Close);
    }

    pub fn text(&mut self, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Token::Text(before)) => before.push_str(&printable(text)),
            _ => self.0.push(Token::Text(printable(text))),
        }
    }

    pub fn leaf(&mut self, name: &'static str, attributes: &[(&'static str, &str)], text: &str) {
        self.open(name, attributes);
        self.text(text);
        self.close();
    }
}

/// An HTML parser drops NUL and rewrites CR, but the DOM keeps both. Without them the two agree.
fn printable(text: &str) -> String {
    if text.contains(['\0', '\r']) { text.replace('\0', "\u{fffd}").replace('\r', "") } else { text.into() }
}

#[derive(Default)]
pub(super) struct Html {
    pub text: String,
    open: Vec<&'static str>,
}

impl Html {
    pub fn write<'a>(&mut self, tokens: impl IntoIterator<Item = &'a Token>) {
        let Self { text: html, open } = self;
        for token in tokens {
            match token {
                Token::Open(Element { name, attributes }) => {
                    html.extend(["<", name]);
                    for (name, value) in attributes {
                        html.extend([" ", name, "=\""]);
                        push_escaped(html, value);
                        html.push('"');
                    }
                    html.push('>');
                    open.push(*name);
                }
                Token::Text(text) => push_escaped(html, text),
                Token::Close => {
                    if let Some(name) = open.pop().filter(|name| !VOID_ELEMENTS.contains(name)) {
                        html.extend(["</", name, ">"]);
                    }
                }
            }
        }
    }
}

pub fn to_html<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    let mut html = Html::default();
    html.write(tokens);
    html.text
}

/// Plain text as HTML.
pub fn escape(text: &str) -> String {
    to_html(&[Token::Text(printable(text))])
}

fn push_escaped(html: &mut String, text: &str) {
    // Writing to a String cannot fail.
    let _ = pulldown_cmark_escape::escape_html(html, text);
}
