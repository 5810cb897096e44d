//! Choosing the tools for the next answer: a switch for each built-in one, and a panel of MCP servers.

use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{popover, text_button, untrusted};
use crate::chat::{ServerInfo, ServerState, ToolInfo};
use crate::ui::state::{Session, session};
use crate::ui::text::fill;

const POLL_MS: u32 = 1000;

#[component]
pub fn ToolPicker() -> impl IntoView {
    let session = session();
    let texts = session.texts;
    let switch = move |name: &String| {
        let label = texts.tool_labels.iter().find(|(known, _)| known == name).map_or(&**name, |(_, label)| label);
        let (label, name) = (untrusted(label), StoredValue::new(name.clone()));
        let is_on = move || if session.is_tool_on(&name.get_value()) { "true" } else { "false" };
        view! {
            <button type="button" class="chip" data-tool=name.get_value() aria-pressed=is_on on:click=move |_| session.toggle_tool(&name.get_value())>{label}</button>
        }
    };
    let class = move || {
        let catalog = session.catalog.read();
        let mut on = catalog.servers.iter().filter(|server| session.is_server_on(server)).peekable();
        match (on.peek().is_some(), on.any(|server| server.state == ServerState::Down)) {
            (_, true) => "chip down",
            (true, _) => "chip on",
            _ => "chip",
        }
    };
    let catalog = session.catalog.read_untracked();
    let servers = (!catalog.servers.is_empty()).then(|| {
        view! {
            <button type="button" class=class data-tool="" popovertarget="servers">{texts.servers}</button>
            {popover("servers", texts.servers, servers)}
        }
    });
    let is_useless = move || session.chosen_model().is_some_and(|(_, model)| model.tools == Some(false));
    view! { <div class="tools" role="group" aria-label=texts.tools hidden=is_useless>{catalog.tools.iter().map(switch).collect_view()}{servers}</div> }
}

fn servers() -> AnyView {
    let session = session();
    // It goes when the panel closes.
    let is_open = StoredValue::new(());
    spawn_local(async move {
        while !is_open.is_disposed() {
            session.refresh_servers().await;
            TimeoutFuture::new(POLL_MS).await;
        }
    });
    view! {
        {move || session.catalog.read().servers.iter().map(|info| server(session, info)).collect_view()}
        <p>{session.texts.servers_hint}</p>
    }
    .into_any()
}

fn server(session: Session, server: &ServerInfo) -> AnyView {
    let (texts, toggled) = (session.texts, server.clone());
    let tools: Vec<_> = server.tools.iter().map(|info| tool(session, info)).collect();
    let on = server.tools.iter().filter(|tool| session.is_tool_on(&tool.name)).count();
    let (count, has_none) = (fill(texts.tools_on, &[&on.to_string(), &tools.len().to_string()]), tools.is_empty());
    let state = ["starting", "ready", "slow", "down"][server.state as usize];
    view! {
        <section data-state=state>
            <header>
                {checkbox(untrusted(&server.name), session.is_server_on(server), Box::new(move || session.toggle_server(&toggled)))}
                <span class="state">{texts.server_states[server.state as usize]}</span>
            </header>
            {server.problem.as_deref().map(|problem| view! { <p class="problem" lang="en">{untrusted(problem)}</p> })}
            <details hidden=has_none><summary class="thinking">{count}</summary>{tools}</details>
        </section>
    }
    .into_any()
}

fn tool(session: Session, tool: &ToolInfo) -> AnyView {
    let (toggled, revoked) = (tool.name.clone(), tool.name.clone());
    let label = view! { <span>{untrusted(&tool.title)}<small>{untrusted(&tool.description)}</small></span> }.into_any();
    let ask_again = move || session.ask_again(revoked.clone());
    view! {
        {checkbox(label, session.is_tool_on(&tool.name), Box::new(move || session.toggle_tool(&toggled)))}
        {tool.always_allowed.then(|| text_button("chip", session.texts.ask_again, ask_again))}
    }
    .into_any()
}

fn checkbox(label: AnyView, is_on: bool, toggle: Box<dyn Fn()>) -> AnyView {
    view! { <label class="switch"><input type="checkbox" prop:checked=is_on on:change=move |_| toggle() />{label}</label> }.into_any()
}
