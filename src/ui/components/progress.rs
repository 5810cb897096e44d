//! What the server says of an answer: what it is waiting for, who answers, and what was left out.

use leptos::prelude::*;

use super::untrusted;
use crate::chat::{Block, Code, MessageView, Notice, Status};
use crate::ui::figures::seconds;
use crate::ui::text::{Texts, fill, texts};

/// Those that last, above the answer.
#[component]
pub fn Remarks(view: RwSignal<MessageView>) -> impl IntoView {
    let texts = texts();
    let lasting = |view: &MessageView| view.notices.iter().filter(|notice| !notice.is_wait()).cloned().collect();
    let notices = Memo::<Vec<_>>::new(move |_| view.with(lasting));
    let remark = move |notice: &Notice| view! { <p class="remark">{untrusted(&describe(notice, texts))}</p> };
    move || notices.read().iter().map(remark).collect_view()
}

/// A sign of life while nothing is being written, with the reason if there is one.
#[component]
pub fn Waiting(view: RwSignal<MessageView>) -> impl IntoView {
    let texts = texts();
    let wait = Memo::new(move |_| {
        let view = view.read();
        let is_silent =
            view.status == Status::Streaming && matches!(view.blocks.last(), None | Some(Block::Tool { .. }));
        is_silent.then(|| view.notices.iter().find(|notice| notice.is_wait()).cloned())
    });
    move || {
        wait.get().map(|reason| match reason {
            Some(notice) => view! { <p class="waiting">{untrusted(&describe(&notice, texts))}</p> }.into_any(),
            None => view! { <div class="waiting" role="img" aria-label=texts.answering></div> }.into_any(),
        })
    }
}

fn describe(notice: &Notice, texts: &Texts) -> String {
    let why = |cause: &Code| match cause {
        Code::RateLimited => texts.cause_rate_limit,
        Code::Unreachable | Code::Timeout => texts.cause_unreachable,
        _ => texts.cause_other,
    };
    match notice {
        Notice::Retrying { model, cause, wait_ms } => {
            fill(texts.retrying, &[model, why(cause), &seconds(*wait_ms, texts)])
        }
        Notice::Fallback { model, cause, .. } => fill(texts.fallback, &[why(cause), model]),
        Notice::Trimmed { messages, .. } => fill(texts.trimmed, &[&messages.to_string()]),
        Notice::ToolsMissing { servers } => fill(texts.tools_missing, &[&servers.join(", ")]),
        Notice::FilesLeftOut { files } => fill(texts.files_left_out, &[&files.to_string()]),
        Notice::Queued => texts.queued.into(),
        Notice::Loading => texts.loading_model.into(),
        Notice::Reading { tokens } => fill(texts.reading, &[&tokens.to_string()]),
    }
}
