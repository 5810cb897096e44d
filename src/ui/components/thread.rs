//! The scrolling list of messages. It keeps to the end until the user scrolls up.

use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::{spawn_local, tick};
use wasm_bindgen::prelude::*;
use web_sys::{Element, HtmlImageElement, ResizeObserver};

use super::message::Message;
use super::welcome::Welcome;
use super::{copy_from, untrusted};
use crate::ui::state::{Pending, Session, session};

/// Scrolling down to within this many pixels of the end resumes following; the end moves as text arrives.
const NEAR_END: i32 = 60;
const NEAR_START: i32 = 600;

#[component]
pub fn Thread() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let (scroller, column) = (NodeRef::<Div>::new(), NodeRef::<Div>::new());
    let (last_top, is_loading) = (StoredValue::new(0), StoredValue::new(false));

    let keep_to_end = move || {
        if let Some(scroller) = scroller.get_untracked().filter(|_| session.following.get_untracked()) {
            scroller.set_scroll_top(scroller.scroll_height());
            last_top.set_value(scroller.scroll_top());
        }
    };
    // An observer runs after layout and before paint, so following costs no layout of its own and never flickers.
    Effect::new(move || {
        let callback = Closure::<dyn Fn()>::new(keep_to_end).into_js_value();
        if let (Ok(observer), Some(scroller), Some(column)) =
            (ResizeObserver::new(callback.unchecked_ref()), scroller.get(), column.get())
        {
            // The user may have scrolled up before the wasm came.
            session.following.set(distance_to_end(&scroller) <= NEAR_END);
            observer.observe(&scroller);
            observer.observe(&column);
        }
    });
    Effect::watch(move || session.following.track(), move |(), _, _| keep_to_end(), false);

    let load_earlier = move || {
        let Some(scroller) = scroller.get_untracked().filter(|_| !is_loading.get_value()) else { return };
        is_loading.set_value(true);
        spawn_local(async move {
            session.load_earlier().await;
            // The new messages are put in at the next tick. What is in view must not move.
            let anchor = scroller.query_selector("[data-role]").ok().flatten();
            let top = || anchor.as_ref().map_or(0.0, |anchor| anchor.get_bounding_client_rect().top());
            let before = top();
            tick().await;
            scroller.scroll_by_with_x_and_y(0.0, top() - before);
            last_top.set_value(scroller.scroll_top());
            is_loading.set_value(false);
        });
    };
    let on_scroll = move |_| {
        let Some(scroller) = scroller.get_untracked() else { return };
        let top = scroller.scroll_top();
        let moved = top - last_top.get_value();
        if moved == 0 {
            return;
        }
        last_top.set_value(top);
        // A view that moves up and is still at the end was pulled there by content that shrank.
        let following = distance_to_end(&scroller) <= if moved > 0 { NEAR_END } else { 1 };
        if following != session.following.get_untracked() {
            session.following.set(following);
        }
        if top < NEAR_START {
            load_earlier();
        }
    };

    let is_empty = Memo::new(move |_| session.messages.with(Vec::is_empty) && session.pending.with(Option::is_none));
    let pending = move || match session.pending.get() {
        Some(Pending::Question(text)) => Some(view! { <div class="sending bubble">{untrusted(&text)}</div> }),
        _ => None,
    };
    view! {
        <div class="thread">
            <div class="scroller" node_ref=scroller role="region" aria-label=texts.conversation tabindex="0" on:scroll=on_scroll>
                <div class="column" class:comparing=move || session.is_comparing() node_ref=column on:click=move |event| _ = on_content_click(&event, session)>
                    {move || is_empty.get().then(Welcome)}
                    <h1 class="unseen" hidden=is_empty>{texts.conversation}</h1>
                    <button type="button" class="quiet earlier" hidden=move || session.earlier().is_none() on:click=move |_| load_earlier()>
                        {texts.earlier_messages}
                    </button>
                    <For each=move || session.messages.get() key=|shown| shown.id.clone() let:shown>
                        <Message shown />
                    </For>
                    {pending}
                </div>
            </div>
            <button
                type="button"
                class="icon jump"
                aria-label=texts.jump_to_end
                title=texts.jump_to_end
                hidden=move || session.following.get()
                on:click=move |_| session.following.set(true)
            ></button>
        </div>
    }
    .into_any()
}

fn distance_to_end(scroller: &Element) -> i32 {
    scroller.scroll_height() - scroller.client_height() - scroller.scroll_top()
}

/// Serves the buttons inside rendered Markdown, which has no handlers of its own.
fn on_content_click(event: &web_sys::MouseEvent, session: Session) -> Option<()> {
    let button = event_target::<Element>(event).closest(".markdown button").ok()??;
    if let Some(url) = button.get_attribute("data-src") {
        if button.query_selector("img").ok()?.is_none() {
            // The placeholder may be inside a link.
            event.prevent_default();
            let image = HtmlImageElement::new().ok()?;
            image.set_alt(&button.get_attribute("data-alt").unwrap_or_default());
            image.set_referrer_policy("no-referrer");
            image.set_src(&url);
            button.prepend_with_node_1(&image).ok()?;
        }
        return Some(());
    }
    let code = button.closest(".code").ok()??.query_selector("pre").ok()??.text_content()?;
    // Pasted into a terminal, a final line end would run the command at once.
    copy_from(&button, code.trim_suffix('\n'), session);
    Some(())
}
