//! TeX to MathML. The converter does not escape all that it writes, so its output is read back through an allow-list.

use std::sync::LazyLock;

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay, MaxExpansions};

use super::tokens::Tokens;

/// The converter may recurse once for each command or group, and must not run out of stack.
const MAX_COMMANDS_AND_GROUPS: usize = 400;
const MAX_DEPTH: usize = 64;
/// For a formula that defines commands, each of which may stand for most of its text.
const MAX_OWN_EXPANSIONS: MaxExpansions = MaxExpansions(16);
const DEFINITIONS: [&str; 4] = [r"\def", r"\gdef", "newcommand", "providecommand"];

const ELEMENTS: &str = "math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace \
    msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover b code em i s span u";
const ATTRIBUTES: &str = "accent accentunder depth display displaystyle form height largeop linethickness lspace \
    mathvariant maxsize minsize movablelimits notation rspace scriptlevel stretchy symmetric voffset width";
const STYLES: [&str; 9] =
    ["border", "color", "font", "justify-items", "margin-left", "math-shift", "padding", "text-align", "width"];

/// What models often write and the converter lacks.
const MACROS: [(&str, &str); 1] = [("substack", r"\begin{subarray}{c}#1\end{subarray}")];
const SYNONYMS: [(&str, &str); 2] = [("{split}", "{aligned}"), ("{eqnarray}", "{align}")];

static CONVERTER: LazyLock<Option<LatexToMathML>> = LazyLock::new(|| converter(MaxExpansions::default()));

fn converter(max_expansions: MaxExpansions) -> Option<LatexToMathML> {
    let macros = MACROS.map(|(name, body)| (name.into(), body.into())).into();
    let config = MathCoreConfig { allow_unreliable_rendering: true, max_expansions, ..Default::default() };
    LatexToMathML::new(config, macros).ok()
}

/// A formula that cannot be converted is shown as its source.
pub fn write(tex: &str, display: bool, out: &mut Tokens) {
    if display {
        out.open("span", &[("class", "formula"), ("tabindex", "0")]);
    }
    match convert(tex, display).as_deref().and_then(read_back) {
        Some(tokens) => out.0.extend(tokens.0),
        None => out.leaf("code", &[("class", "tex")], tex.trim()),
    }
    if display {
        out.close();
    }
}

fn convert(tex: &str, display: bool) -> Option<String> {
    let defines_commands = DEFINITIONS.iter().any(|word| tex.contains(word));
    // A command that repeats its parameter doubles the formula with each expansion.
    if defines_commands && tex.contains('#') || tex.matches(['\\', '{']).count() > MAX_COMMANDS_AND_GROUPS {
        return None;
    }
    let converter = if defines_commands { &converter(MAX_OWN_EXPANSIONS) } else { &*CONVERTER };
    let mut tex = SYNONYMS.iter().fold(tex.to_owned(), |tex, (word, synonym)| tex.replace(word, synonym));
    // The converter takes a tag only inside an environment.
    if tex.contains(r"\tag") && !tex.contains(r"\begin{align") && !tex.contains(r"\begin{equation") {
        tex = format!(r"\begin{{equation}}{tex}\end{{equation}}");
    }
    let display = if display { MathDisplay::Block } else { MathDisplay::Inline };
    Some(converter.as_ref()?.convert_with_local_state(&tex, display).ok()?.mathml)
}

fn read_back(mut mathml: &str) -> Option<Tokens> {
    let (mut out, mut open) = (Tokens::default(), Vec::new());
    while !mathml.is_empty() {
        let (text, rest) = mathml.split_once('<')?;
        out.text(&text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"));
        let tag;
        (tag, mathml) = rest.split_once('>')?;

        if let Some(name) = tag.strip_prefix('/') {
            open.pop().filter(|&innermost| innermost == name)?;
            out.close();
            continue;
        }
        let inside = tag.trim_end_matches('/');
        let (name, attributes) = inside.split_once(' ').unwrap_or((inside, ""));
        let name = listed(ELEMENTS, name).filter(|_| open.len() < MAX_DEPTH)?;
        out.open(name, &allowed_attributes(attributes));
        if tag.ends_with('/') { out.close() } else { open.push(name) }
    }
    open.is_empty().then_some(out)
}

fn allowed_attributes(mut rest: &str) -> Vec<(&'static str, &str)> {
    let is_allowed_style = |declaration: &str| {
        STYLES.iter().any(|property| declaration.trim().starts_with(property)) && !declaration.contains(['(', '\\'])
    };
    let mut attributes = Vec::new();
    while let Some((name, after)) = rest.split_once("=\"")
        && let Some((value, after)) = after.split_once('"')
    {
        attributes.extend(match name.trim() {
            "style" => value.split_terminator(';').all(is_allowed_style).then_some(("style", value)),
            name => listed(ATTRIBUTES, name).map(|name| (name, value)),
        });
        rest = after;
    }
    attributes
}

fn listed(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_ascii_whitespace().find(|&known| known == name)
}
