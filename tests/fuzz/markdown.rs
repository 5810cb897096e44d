//! Markdown as no model should write it.

use brooklet::markdown::{Element, Ending, Labels, Options, Stream, Token, render, to_html};
use fastrand::Rng;

use crate::mutation::{cut_text, mutate_bytes};
use crate::runner::fuzz;

const LABELS: Labels = Labels { copy_code: "Copy", load_image: "Load from {}", task_done: "Done", task_open: "To do" };

const STARTS: &[&str] = &["- ", "1. ", "10) ", "> ", ">", "  ", "    ", "\t", "# ", "- [x] ", "[^n]: ", "| "];
const LINES: &[&str] = &["", "", "```", "```rust", "~~~html", "---", "===", "$$", "|a|b|\n|-|:-:|", "|1|2|", "<div>"];
/// With spaces between. `␣` is a space in one.
const WORDS: &str = r#"␣ ␣ ␣ word␣ Two␣words.␣ 한 。 🙂 é 1 * ** _ ~ ~~ ` `` $ $$ \( \) \[ \] \ | [ ] ( ) ![ ]( [^n] [^1] [r] [r]:␣
    https://a.example/ mailto:a@b.c <a@b.c> javascript:x [a](data:,) ![i](http://a.example/"onload=) " ' & &#10; &lt; < >
    <script> <!-- --> <br> <pre> /* // # { } ^ \frac \text{ \color{red} \def\a \a \begin{matrix} \end{matrix} \\ \tag{
    \operatorname{ \href{ $x^2$ $\text{<b>}$ \def\a#1{ \newcommand\a[1]{ \let #1 \a{ \substack{"#;

const ELEMENTS: &str = "a b blockquote br button code del div em h1 h2 h3 h4 h5 h6 hr i input li ol p pre s small span \
    strong sup table tbody td th thead tr u ul";

fn document(rng: &mut Rng) -> Vec<u8> {
    // Few kinds of word meet each other more often.
    let all: Vec<_> = WORDS.split_ascii_whitespace().map(|word| word.replace('␣', " ")).collect();
    let mut words: Vec<_> = (0..rng.u8(2..16)).map(|_| &**rng.choice(&all).unwrap()).collect();
    let mut text = String::new();
    for _ in 0..rng.u8(1..14) {
        (0..rng.u8(..5).saturating_sub(2)).for_each(|_| text += rng.choice(STARTS).unwrap());
        if rng.bool() {
            text += rng.choice(LINES).unwrap();
        } else {
            let line: String = (0..rng.u8(..10)).map(|_| *rng.choice(&words).unwrap()).collect();
            let line = if rng.u8(..8) == 0 { format!("$${line}$$") } else { line };
            text += &line.repeat(if rng.u8(..100) == 0 { rng.usize(..300) } else { 1 });
        }
        text.push('\n');
    }
    words.extend(["\n", "\r", "\r\n", "\t", "\0", "\u{a0}", "\u{c}"]);
    let mut bytes = text.into_bytes();
    (0..rng.u8(..3)).for_each(|_| mutate_bytes(&mut bytes, &words, rng));
    bytes
}

fn options() -> Options {
    Options { id_prefix: "m".into(), labels: &LABELS, has_script: true }
}

fn check_is_safe(tokens: &[Token]) {
    let (mut depth, mut tags, mut quotes) = (0_usize, 0, 0);
    for token in tokens {
        match token {
            Token::Open(element @ Element { name, attributes }) => {
                assert!(element.is_math() || ELEMENTS.split_ascii_whitespace().any(|known| known == *name), "{name}");
                attributes.iter().for_each(|(name, value)| assert!(is_harmless(name, value), "{name}={value}"));
                tags += if matches!(*name, "br" | "hr" | "input") { 1 } else { 2 };
                (depth, quotes) = (depth + 1, quotes + 2 * attributes.len());
            }
            Token::Close => depth = depth.checked_sub(1).expect("only what is open is closed"),
            Token::Text(_) => {}
        }
    }
    let html = to_html(tokens);
    assert_eq!((depth, html.matches('<').count(), html.matches('"').count()), (0, tags, quotes), "{html}");
}

fn is_harmless(attribute: &str, value: &str) -> bool {
    let begins_with = |starts: &[&str]| starts.iter().any(|start| value.to_lowercase().starts_with(start));
    match attribute {
        "href" => begins_with(&["http://", "https://", "mailto:", "#m-note-"]),
        "data-src" => begins_with(&["http://", "https://"]),
        "id" => begins_with(&["m-note-"]),
        "style" => !value.replace("minmax(", "").contains(['(', '\\']),
        _ => !attribute.starts_with("on") && attribute != "src",
    }
}

#[test]
fn streams_to_the_one_shot_result_and_never_becomes_markup() {
    fuzz(500, document, |case, rng| {
        let text = String::from_utf8_lossy(case);
        let (mut stream, mut tokens) = (Stream::new(options()), Vec::new());
        for piece in cut_text(&text, 12, rng) {
            let update = stream.push(&piece);
            tokens.extend(update.settled);
            check_is_safe(&[&tokens[..], &update.tail].concat());
        }
        match stream.finish("") {
            Ending::Rest(rest) => tokens.extend(rest),
            Ending::Whole(whole) => tokens = whole,
        }
        check_is_safe(&tokens);
        let html = to_html(&tokens);
        assert_eq!(html, render(&text, options()));
        assert!(html.len() <= 300 * (text.len() + 1), "{} bytes have become {}", text.len(), html.len());
    });
}

/// A heading moves the text, so that the renderer cuts it somewhere else.
#[test]
fn is_the_same_wherever_it_settles() {
    fuzz(500, document, |case, rng| {
        let text = String::from_utf8_lossy(case);
        // A longer paragraph is split where it shows.
        let text = &text[..text.floor_char_boundary(2000)];
        let after_heading = |spaces| render(&format!("#{}\n{text}", " ".repeat(spaces)), options());
        let unmoved = after_heading(0);
        (0..4).for_each(|_| assert_eq!(after_heading(254 - rng.usize(..=text.len().min(254))), unmoved));
    });
}
