//! A branch as a Markdown document.

use crate::chat::Role;
use crate::chat::history::Said;

pub fn markdown(title: &str, messages: &[Said]) -> String {
    let mut paragraphs = vec![format!("# {}", plain(title))];
    for said in messages {
        paragraphs.push(match (said.role, &*said.model) {
            (Role::User, _) => "## You".into(),
            (Role::Assistant, "") => "## Answer".into(),
            (Role::Assistant, model) => format!("## {}", plain(model)),
        });
        paragraphs.extend(said.files.iter().map(|file| format!("*Attached: {}*", plain(&file.name))));
        paragraphs.push(said.markdown().trim_end().into());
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
    let escape =
        |c: char| "\\`*_[]<>&".contains(c).then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }]);
    text.chars().flat_map(escape).collect()
}
