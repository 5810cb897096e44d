//! What finished text looks like.

use super::*;

#[track_caller]
fn check_visible(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(visible(&html(text)), *expected, "{text}");
    }
}

#[test]
fn every_kind_of_delimiter_makes_a_formula() {
    check_visible(&[
        (r"Take \( a^* b^* \).", "Take ⟨a∗b∗⟩."),
        ("\\[\nx_1+x_2\n\\]", "⟨x1+x2⟩"),
        ("$$\na\n=\nb\n- c\n$$", "⟨a=b−c⟩"),
        ("> $$\n> a > b\n> $$", "⟨a>b⟩"),
        ("1. So\n   \\[\n   a<b\n   \\]", "So\n⟨a<b⟩"),
        (r"半径（\(r\)）、面积为$S$。", "半径（⟨r⟩）、面积为⟨S⟩。"),
        (r"Fee: $f=4\$$ each", "Fee: ⟨f=4$⟩ each"),
        ("$2x$, $5$, $ x^2 $ and the $n$th", "⟨2x⟩, ⟨5⟩, ⟨x2⟩ and the ⟨n⟩th"),
        ("For $ n $, take $ 2x + 1 $.", "For ⟨n⟩, take ⟨2x+1⟩."),
        ("So $$ab + cd$$ and $$\nx^2\n$$", "So ⟨ab+cd⟩ and ⟨x2⟩"),
        ("| a |\n|---|\n| $|x|$ |", "a⟨|x|⟩"),
        (r"$$\boxed{\textcolor{red}{a}} \tag{1}$$", "⟨a(1)⟩"),
        (r"$$\begin{split}\sum_{\substack{i\\j}}&=\text{값}\end{split}$$", "⟨∑ij=값⟩"),
        ("**$a$**, [$b$](https://a.example/$c$)", "⟨a⟩, ⟨b⟩"),
    ]);
    assert!(html("\\[x=1\\]").contains(r#"<math display="block">"#));
    assert!(html("\\(x\\)").contains("<math>"));
    assert!(html(r"$\boxed{x}$").contains(r#"<menclose notation="box">"#));
}

#[test]
fn prices_variables_ranges_and_code_stay_as_they_are() {
    let text = "Tea is **$3.20**, cake $7, or R$ 15 and R$ 40; area is $r^2$.";
    assert_eq!(visible(&html(text)), "Tea is $3.20, cake $7, or R$ 15 and R$ 40; area is ⟨r2⟩.");
    assert!(html(text).contains("<strong>$3.20</strong>"));
    for text in [
        "$5-$10",
        "$5 or 5$",
        "$5, US$ 6",
        "$5이고 10$",
        "de $ 5 a $ 10",
        "de 5 $ a 10 $",
        "$ 5 + $ tip",
        "$HOME/$USER:$PATH",
        "costs $$ or $",
        "3~5, 7~9명",
        "~5 to~ 6",
        "Luigi ($$) or Sakura ($$$)",
        "$$ - cheap\n$$$ - dear",
        "Rated $$ for lunch and $$ at night",
        "Low: $$\nHigh: $$",
        "2*3*4 = 24",
        "5*x + 2*y",
        "(a+b)*(c+d)*e",
        "2**10 + x**2",
    ] {
        assert_eq!(html(text), format!("<p>{text}</p>"));
    }
    check_visible(&[
        (r"`\(a\) $b$ 3~5` \[1\] \$a\$", r"\(a\) $b$ 3~5 [1] $a$"),
        ("```\n\\[\nx_1 $$a$$\n\\]\n```", "\\[\nx_1 $$a$$\n\\]\n"),
        ("| a | b |\n|---|---|\n| `x || y` | or |\n| `x \\| y` | `z` |", "abx || yorx | yz"),
        ("| $5 | 6$ |\n|---|---|", "$56$"),
        (r"$\nosuchcommand$", r"\nosuchcommand"),
    ]);
    assert_eq!(html("*it*s **a*b**2"), "<p><em>it</em>s <strong>a*b</strong>2</p>");
    assert_eq!(html("~~gone~~"), "<p><del>gone</del></p>");
}

#[test]
fn bold_works_beside_cjk_punctuation() {
    for (text, expected) in [
        ("**缓存（cache）**很重要", "<strong>缓存（cache）</strong>很重要"),
        ("これは**「重要」**です", "これは<strong>「重要」</strong>です"),
        ("**서버(server)**는", "<strong>서버(server)</strong>는"),
        ("**重要。**Next", "<strong>重要。</strong>Next"),
        ("**(a)**와**(b)**를 *\"c\"*도", "<strong>(a)</strong>와<strong>(b)</strong>를 <em>&quot;c&quot;</em>도"),
        ("**`code`**는 나**가**(x)", "<strong><code>code</code></strong>는 나<strong>가</strong>(x)"),
        ("「**(a)**」~~끝!~~이다", "「<strong>(a)</strong>」<del>끝!</del>이다"),
        ("`**(a)**는`", "<code>**(a)**는</code>"),
    ] {
        assert_eq!(html(text), format!("<p>{expected}</p>"));
    }
}

#[test]
fn raw_html_and_formulas_cannot_become_markup() {
    for text in [
        "<svg onload=hit()>",
        "a <img src=x onerror=hit()> b",
        "<script>\nhit()\n</script>",
        r"$\operatorname{<svg onload=hit()>}$",
        r#"$\operatorname{<mi style="position:fixed">x</mi>}$"#,
        r"$\text{<svg onload=hit()>}$",
        r"$\bad{<svg onload=hit()>}$",
        "```<svg/onload=hit()>\n<svg onload=hit()>\n```",
        "[^<svg>]\n\n[^<svg>]: <svg>",
    ] {
        let html = html(text);
        assert!(["<svg", "<img", "<script", "<mi style"].iter().all(|tag| !html.contains(tag)), "{html}");
        assert!(visible(&html).contains('<'), "{html}");
    }
    assert!(html(r#"[a](https://a.example/"onclick="x '"')"#).contains(r#"/&quot;onclick=&quot;x" target"#));
}

#[test]
fn only_web_and_mail_links_are_links() {
    for url in [
        "javascript:hit()",
        "JaVaScRiPt:hit()",
        "java&#9;script:hit()",
        "data:text/html,x",
        "/api/x",
        "//a.example",
        "file:///x",
    ] {
        assert_eq!(html(&format!("[a]({url}) ![b]({url})")), "<p>a b</p>");
    }
    for (text, href) in [
        ("[a](HTTPS://a.example/~x)", "HTTPS://a.example/~x"),
        ("<me@a.example>", "mailto:me@a.example"),
        ("(see https://a.example/a_b_c?d=1&e=2).", "https://a.example/a_b_c?d=1&amp;e=2"),
        ("https://a.example/~x에서", "https://a.example/~x"),
    ] {
        assert!(
            html(text).contains(&format!(r#"<a href="{href}" target="_blank" rel="noopener noreferrer">"#)),
            "{text}"
        );
    }
}

#[test]
fn an_image_is_a_placeholder_that_names_its_true_host() {
    for text in ["![chart](http://a.example:81/p.png?d=1)", "![*chart*][c]\n\n[c]: http://a.example:81/p.png?d=1"] {
        assert_eq!(visible(&html(text)), "chartLoad from a.example:81");
        assert!(!html(text).contains("<img"));
    }
    for url in [
        "https://good.example@bad.example/",
        r"https://bad.example\good.example",
        "https:///bad.example",
        "https://%62ad.example",
    ] {
        assert_eq!(html(&format!("![chart]({url})")), "<p>chart</p>");
    }
}

#[test]
fn tables_tasks_and_footnotes_follow_github() {
    assert!(
        html("| a | b |\n|:-:|--:|\n| 1<br>2 | 3 |")
            .contains(r#"<td class="center">1<br>2</td><td class="right">3</td>"#)
    );
    assert_eq!(html("- [x] a\n- [ ] b").matches("checkbox").count(), 2);
    assert_eq!(html("- [x] a\n- [ ] b").matches(" checked").count(), 1);

    let filler = "More text.\n\n".repeat(100);
    let notes = html(&format!(
        "A[^1], b[^Why], [c][d] and [^none].\n\n{filler}[^1]: One.\n[^why]: Two.\n\n[D]: https://d.example"
    ));
    for expected in [
        r##"<a href="#m-note-1">1<"##,
        r##"<a href="#m-note-why">"##,
        r#"id="m-note-why""#,
        "https://d.example",
        "[^none]",
    ] {
        assert!(notes.contains(expected), "{expected}");
    }
}

#[test]
fn code_is_highlighted_across_lines() {
    let marked = |language: &str, code: &str| {
        let html = html(&format!("```{language}\n{code}\n```"));
        assert_eq!(visible(&html), format!("{language}{code}\n"));
        let spans =
            html.split("<span class=\"").skip(2).filter_map(|span| span.split_once("</span>")?.0.split_once("\">"));
        spans.map(|(class, text)| format!("{class}:{}", visible(text))).collect::<Vec<_>>().join(" | ")
    };
    assert_eq!(
        marked("Python", "def f(): # 한\n  '''a\n  b''' + 1.5"),
        "keyword:def | name:f | comment:# 한 | string:'''a | string:  b''' | number:1.5"
    );
    assert_eq!(
        marked("rust", r#"let a: &'a T = 'x'; /* c */ "\"""#),
        r#"keyword:let | type:T | string:'x' | comment:/* c */ | string:"\"""#
    );
    assert_eq!(marked("json", r#"{"a": "b", "c": null}"#), r#"name:"a" | string:"b" | name:"c" | keyword:null"#);
    assert_eq!(marked("html", r#"<a id="b">it's</a>"#), r#"keyword:a | name:id | string:"b" | keyword:a"#);
    assert_eq!(marked("sql", "Select 1 -- c"), "keyword:Select | number:1 | comment:-- c");
    assert_eq!(marked("diff", "+a\n-b\n c"), "added:+a | removed:-b");
    assert_eq!(marked("unknown", "if 1"), "");
}

#[test]
fn line_ends_do_not_matter() {
    let text = "# A\n\n- b\n  c\n\n```js\nlet d\n\ne\n```\n\n| f |\n|---|\n| g |\n\n$$\nh\n$$\n\n".repeat(20);
    assert_eq!(html(&text.replace('\n', "\r\n")), html(&text));
}

#[test]
fn deep_nesting_is_flattened_and_keeps_its_text() {
    for text in [
        format!("{} x", ">".repeat(20_000)),
        format!("{}x", "- ".repeat(20_000)),
        format!("{0}x{0}", "*".repeat(20_000)),
    ] {
        let html = html(&text);
        assert!(html.len() < 2000 && visible(&html) == "x");
    }
    for tex in [
        r"\sqrt".repeat(800) + "2",
        "{".repeat(2000) + &"}".repeat(2000),
        r"\def\a{\a\a}\a".into(),
        r"\left(".repeat(600),
        r"\sqrt".repeat(399) + "2",
        r"\boxed".repeat(399) + "2",
        "x^{".repeat(400) + &"}".repeat(400),
    ] {
        assert!(html(&format!("$${tex}$$")).contains(r#"<code class="tex">"#));
    }
}

#[test]
fn no_formula_panics() {
    let pieces: Vec<_> = r"x 1 ^ _ { } { } & \\ ' # % [ ] ( ) | . \ \frac \sqrt \left \right \middle \text \mathbb \color \hat \not
        \begin{align} \end{align} \begin{array} \end{array} \begin{cases} \end{cases} \begin{matrix} \end{matrix} \hline {cc} {|}
        \sum \limits \operatorname \def \let \a \newcommand \big \kern 1em \over \choose \binom \underbrace \tag \boxed 한 é < \char \rule"
        .split_whitespace()
        .chain([" "])
        .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..rounds(20_000) {
        let tex: String = (0..rng.usize(1..9)).map(|_| *rng.choice(&pieces).unwrap()).collect();
        let result = std::panic::catch_unwind(|| html(&format!("$${tex} $$")));
        assert!(result.is_ok(), "{tex}");
    }
}

#[test]
fn a_formula_cannot_multiply_itself() {
    for tex in [
        r"\def\a#1{\a{#1#1}}\a x".into(),
        r"\newcommand{\a}[1]{\a{#1#1}}\a x".into(),
        format!(r"\gdef\a{{{}}}{}", "x".repeat(1500), r"\a".repeat(390)),
    ] {
        assert_eq!(visible(&html(&format!("$${tex}$$"))), tex);
    }
    assert_eq!(visible(&html(r"$$\def\arraystretch{2} \def\a{x} \a\a$$")), "⟨xx⟩");
}

#[test]
fn a_table_that_is_too_wide_stays_text() {
    let table = |columns| format!("{}|\n{}|\na\nb", "|h".repeat(columns), "|-".repeat(columns));
    assert_eq!(html(&table(64)).matches("<th>").count(), 64);
    assert_eq!(html(&table(65)), format!("<p>{}</p>", table(65)));
    assert_eq!(visible(&html(&format!("```\n{}\n```", table(65)))), table(65) + "\n");
}

#[test]
fn a_short_row_is_filled_up_only_so_far() {
    let cells = |row: &str| html(&format!("{}\n{}\n{row}", "|h".repeat(40), "|-".repeat(40))).matches("<td>").count();
    assert_eq!([cells("a"), cells(&"|a".repeat(20)), cells(&"|".repeat(41))], [9, 40, 40]);
}

#[test]
fn a_long_link_definition_is_copied_only_so_often() {
    let definition = format!("[a]: https://a.example/{}\n\n", "x".repeat(20_000));
    let uses = format!("[a]\n\n{}", "Some more words.\n\n".repeat(10)).repeat(600);
    for text in [format!("{definition}{uses}"), format!("{uses}{definition}")] {
        let html = html(&text);
        assert!((150..250).contains(&html.matches("<a ").count()), "{}", html.matches("<a ").count());
        assert_eq!(html.matches("<a ").count() + html.matches("[a]").count(), 600);
    }
}
