//! A branch as a Markdown document.

use pulldown_cmark::{Event, Parser, TagEnd};

use crate::chat::Role;
use crate::chat::history::Said;

const SIGNS: &str = "\\`*_[]<>&";

pub fn markdown(title: &str, messages: &[Said]) -> String {
    let mut paragraphs = vec![format!("# {}", plain(title))];
    for said in messages {
        paragraphs.push(match (said.role, &*said.model) {
            (Role::User, _) => "## You".into(),
            (Role::Assistant, "") => "## Answer".into(),
            (Role::Assistant, model) => format!("## {}", plain(model)),
        });
        paragraphs.extend(said.files.iter().map(|file| format!("*Attached: {}*", plain(&file.name))));
        paragraphs.push(match said.role {
            // The page shows a prompt as it was typed.
            Role::User if said.text.contains(|c| SIGNS.contains(c) || "#~".contains(c)) => fenced(&said.text),
            _ => closed(said.markdown().trim_end()),
        });
        paragraphs.extend((!said.is_whole).then(|| "*This answer did not end normally.*".into()));
        let sources = (1..)
            .zip(&said.sources)
            .map(|(number, source)| format!("{number}. {} <{}>", plain(&source.title), source.url));
        paragraphs.push(sources.collect::<Vec<_>>().join("\n"));
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n") + "\n"
}

/// For a name, which must stay text.
fn plain(text: &str) -> String {
    let escape = |c: char| SIGNS.contains(c).then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }]);
    text.chars().flat_map(escape).collect()
}

fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// An answer that was cut inside a block must not swallow the turns after it.
fn closed(text: &str) -> String {
    let followed = format!("{text}\n\n# Next");
    match Parser::new(&followed).into_offset_iter().last() {
        Some((Event::End(TagEnd::Heading(_)), _)) => text.into(),
        Some((Event::End(TagEnd::CodeBlock), block)) => {
            let fence: String = followed[block].trim_start().chars().take_while(|c| "`~".contains(*c)).collect();
            format!("{text}\n{fence}")
        }
        _ => fenced(text),
    }
}
