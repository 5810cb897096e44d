//! What happens as text arrives.

use super::*;

/// Feeds `text` in pieces. Gives the HTML after each, and then the final HTML.
fn stream(mut stream: Stream, text: &str, mut piece_chars: impl FnMut() -> usize) -> (Vec<String>, String) {
    let (mut settled, mut frames, mut rest) = (Vec::new(), Vec::new(), text);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.char_indices().nth(piece_chars()).map_or(rest.len(), |(at, _)| at));
        let update = stream.push(piece);
        settled.extend(update.settled);
        frames.push(to_html(settled.iter().chain(&update.tail)));
    }
    match stream.finish("") {
        Ending::Rest(rest) => (frames, to_html(settled.iter().chain(&rest))),
        Ending::Whole(whole) => (frames, to_html(&whole)),
    }
}

fn cutting_every(step: usize) -> Stream {
    Stream { segments: Segments::with_step(step), ..Stream::new(options()) }
}

fn never_cut(text: &str) -> String {
    stream(cutting_every(usize::MAX / 2), text, || usize::MAX).1
}

fn random_document(rng: &mut fastrand::Rng, lines: usize) -> String {
    const STARTS: &[&str] =
        &["", "", "", "", "- ", "- ", "1. ", "  ", "   ", "    ", "\t", "> ", "> ", "# ", "* ", "10) ", "- [x] "];
    const BODIES: &[&str] = &[
        "",
        "",
        "",
        "",
        "plain words",
        "plain words",
        "**bold** and *it*",
        "`code`",
        "```",
        "```",
        "```py",
        "~~~",
        "x = '''",
        "---",
        "===",
        "| a | b |",
        "| a | b |",
        "|---|--:|",
        "$$",
        "$x^2$ and $5",
        "\\[",
        "\\]",
        "<div>",
        "[link](https://a.example)",
        "**서버(s)**는 3~5",
        "https://a.example/x",
        "a[^1]",
        "![i](https://a.example/i)",
        "*open",
        "| `a|b` | 2*3 |",
        "é🙂\\",
    ];
    let line = |_| {
        let starts: String = (0..rng.u8(..3)).map(|_| *rng.choice(STARTS).unwrap()).collect();
        format!("{starts}{}\n", rng.choice(BODIES).unwrap())
    };
    (0..lines).map(line).collect()
}

#[test]
fn however_text_is_delivered_the_result_is_the_one_shot_result() {
    for seed in 0..rounds(150) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = random_document(&mut rng, 80);
        text += rng.choice(["", "\n[^1]: A note.", "\n[link]: https://b.example\n[link]"]).unwrap();
        let longest = rng.choice([2, 9, 400]).unwrap();
        assert_eq!(stream(Stream::new(options()), &text, || rng.usize(1..longest)).1, html(&text), "seed {seed}");
    }
}

#[test]
fn any_jumble_of_marks_streams_to_the_one_shot_result() {
    let marks: Vec<_> = "\n\n\n  \t\r\0*_~`$\\[]()!^|-:>#<&;a1한。é🙂".chars().collect();
    for seed in 0..rounds(1500) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let marks: Vec<_> = (0..rng.u8(3..12)).map(|_| *rng.choice(&marks).unwrap()).collect();
        let text: String = (0..24).map(|_| rng.choice(&marks).unwrap()).collect();
        let streamed = std::panic::catch_unwind(|| stream(cutting_every(3), &text, || 1).1).ok();
        assert_eq!(streamed, Some(stream(cutting_every(3), &text, || usize::MAX).1), "{text:?}");
    }
}

#[test]
fn cuts_change_nothing() {
    for seed in 0..rounds(1500) {
        let text = random_document(&mut fastrand::Rng::with_seed(seed), 14);
        assert_eq!(stream(cutting_every(1), &text, || usize::MAX).1, never_cut(&text), "seed {seed}: {text:?}");
    }
}

#[test]
fn the_commonmark_examples_come_out_the_same_when_streamed() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/end2end/node_modules/commonmark-spec/spec.txt");
    let Ok(spec) = std::fs::read_to_string(path) else {
        return eprintln!("skipped: run `npm ci` in end2end/ to get the spec");
    };
    let examples: Vec<_> = spec.split("```````````````````````````````` example\n").skip(1).collect();
    assert!(examples.len() > 600);
    for example in examples {
        let text = example.split_once("\n.\n").unwrap().0.replace('→', "\t") + "\n";
        assert_eq!(stream(Stream::new(options()), &text, || 1).1, html(&text), "{text:?}");
        assert_eq!(stream(cutting_every(1), &text, || 1).1, never_cut(&text), "cut: {text:?}");
    }
}

#[test]
fn the_tail_stays_short_inside_any_huge_block() {
    let table = "| a | b |\n|---|---|\n";
    for (opening, repeated, longest_tail) in [
        ("", "A short paragraph.\n\n", 400),
        ("```python\n", "x = f('a')  # b\n\n", 400),
        ("1. Step:\n\n   ```js\n", "   let x = 1;\n", 400),
        ("> - ```\n", ">   x\n", 400),
        ("", "    indented code\n", 400),
        ("<pre>\n", "raw\n", 400),
        (table, "| one | **two** |\n", 700),
        ("", "- an item\n", 400),
        ("", "1. a loose item\n\n", 400),
        ("- outer\n", "  - inner\n", 400),
        ("", "> quoted\n>\n", 400),
        ("", "One **bold** sentence, for $5. ", 4200),
        ("", "a line of a poem\n", 4200),
        ("- ", "words in an item ", 4200),
        ("", "没有空格的句子。", 12_000),
        ("", "0123456789", 4200),
    ] {
        let (mut stream, mut tokens) = (Stream::new(options()), Vec::new());
        stream.push(opening);
        let (mut text, piece) = (opening.to_owned(), repeated.repeat(5));
        while text.len() < 40_000 {
            text += &piece;
            tokens.extend(stream.push(&piece).settled);
            assert!(
                stream.segments.tail_bytes() < longest_tail + piece.len(),
                "{repeated:?}: {}",
                stream.segments.tail_bytes()
            );
        }
        let letters = |html: &str| visible(html).replace(char::is_whitespace, "");
        assert_eq!(letters(&html(&text)), letters(&never_cut(&text)), "{repeated:?}");
        assert!(longest_tail > 1000 || html(&text) == never_cut(&text), "{repeated:?}");
    }
}

#[test]
fn a_long_opening_line_is_not_parsed_again_for_every_few_lines() {
    for opening in ["```", "<div "] {
        let (mut segments, mut references) = (Segments::default(), References::default());
        segments.push(&format!("{opening}{}\n{}", "x".repeat(20_000), "a line\n".repeat(6000)));
        let cuts = std::iter::from_fn(|| segments.next(&mut references)).count();
        assert!((2..20).contains(&cuts), "{opening}: {cuts}");
    }
}

#[test]
fn unfinished_syntax_shows_no_raw_marks_and_no_block_changes_its_kind() {
    let text = "## A *title*\n\nSome **bold, _nested_ text**, `code`, ~~old~~ and ***both***.[^1]\nA [link](https://a.example/b) \
        ![image](https://a.example/c) **서버(s)**는\n- one\n- [x] two\n\n1. With $x^2$ and \\(y\\)\n\n> quoted\n\n\
        | h | **i** |\n|:--|--:|\n| `j` | k |\n\n```rust\nlet a\n```\n\n\\[\nz\n= 1\n\\]\n\n$$\n\\frac12\n$$\n\n---\n\nEnd";
    let (frames, last) = stream(Stream::new(options()), text, || 1);
    let blocks = |html: &str| {
        let names = html.split('<').map(|tag| tag.split([' ', '>']).next().unwrap().to_owned());
        names
            .filter(|name| ["h2", "p", "ul", "ol", "li", "table", "tr", "pre", "blockquote", "hr"].contains(&&**name))
            .collect::<Vec<_>>()
    };
    for frame in frames {
        let seen = visible(&frame);
        assert!(!seen.contains(['#', '*', '_', '`', '~', '[', ']', '|', '$', '\\', '^', '>', '-']), "{seen:?}");
        assert!(blocks(&last).starts_with(&blocks(&frame)), "{frame}");
    }
}

#[test]
fn words_are_not_held_back() {
    for text in [
        "It costs $5",
        "Set $HOME to",
        "2*3 and a_b",
        "x[0",
        "A | b",
        "Hello!",
        "Range: $$ - a cosy place",
        r"Set $PATH to the folder C:\tools",
        r"So ^\d+$ matches digits, while \w",
    ] {
        assert_eq!(visible(&render_unfinished(text, options())), text);
    }
    assert_eq!(render_unfinished("A **bold wo", options()), "<p>A <strong>bold wo</strong></p>");
    assert_eq!(render_unfinished("See [the doc](https://a.ex", options()), "<p>See the doc</p>");
    assert!(render_unfinished("```py\nif x", options()).contains(r#"<span class="keyword">if</span> x"#));
}
