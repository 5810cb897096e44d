mod rendering;
mod streaming;

use super::*;

const LABELS: Labels = Labels { copy_code: "Copy", load_image: "Load from {}", task_done: "Done", task_open: "To do" };

fn options() -> Options {
    Options { id_prefix: "m".into(), labels: &LABELS, has_script: true }
}

fn html(text: &str) -> String {
    render(text, options())
}

/// What a reader sees, with each formula as `⟨…⟩`.
fn visible(html: &str) -> String {
    let html = html.replace("<math", "⟨<").replace("</math>", "⟩");
    let text: String = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect();
    text.replace("&#39;", "'").replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// `PROPERTY_SCALE=100` makes the seeded tests try a hundred times as many cases.
fn rounds(usual: u64) -> u64 {
    usual * std::env::var("PROPERTY_SCALE").map_or(1, |scale| scale.parse().unwrap())
}
