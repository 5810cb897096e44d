//! An answer's figures, and a plot of when its text arrived.

use leptos::prelude::*;

use super::untrusted;
use crate::ui::state::Shown;
use crate::ui::text::{Texts, texts};

const PLOT_WIDTH: f64 = 400.0;
const PLOT_HEIGHT: f64 = 60.0;

#[component]
pub fn Details(shown: Shown) -> impl IntoView {
    let texts = texts();
    let done = shown.view.with_untracked(|view| view.done.clone())?;
    let tokens = |count: u64| {
        if done.usage.estimated { texts.estimated.replace("{}", &count.to_string()) } else { count.to_string() }
    };
    let writing_ms = done.ttft_ms.map(|first| done.elapsed_ms.saturating_sub(first)).filter(|&ms| ms > 0);
    let speed = writing_ms.map(|ms| {
        texts.tokens_per_second.replace("{}", &(done.usage.output_tokens.saturating_mul(1000) / ms).to_string())
    });
    let figures = [
        (texts.model, Some(done.model.clone())),
        (texts.input_tokens, (done.usage.input_tokens > 0).then(|| tokens(done.usage.input_tokens))),
        (texts.output_tokens, Some(tokens(done.usage.output_tokens))),
        (texts.first_token, done.ttft_ms.map(|ms| seconds(ms, texts))),
        (texts.speed, speed),
        (texts.total_time, (done.elapsed_ms > 0).then(|| seconds(done.elapsed_ms, texts))),
    ];
    let row = |(name, value): (&'static str, Option<String>)| {
        Some(view! { <div><dt>{name}</dt><dd>{untrusted(&value?)}</dd></div> })
    };
    let plot = shown.arrivals.with_value(|arrivals| plot(arrivals, texts));
    Some(view! { <div class="details"><dl>{figures.map(row)}</dl>{plot}</div> })
}

/// Bytes received against time, as steps: a smooth slope is a smooth stream, and a cliff is a buffer.
fn plot(arrivals: &[(f64, usize)], texts: &Texts) -> Option<AnyView> {
    let [(start, _), .., (end, _)] = arrivals else { return None };
    let (duration, total) = ((end - start).max(1.0), arrivals.iter().map(|(_, bytes)| bytes).sum::<usize>());
    let (mut path, mut received) = (format!("M0 {}", PLOT_HEIGHT as u32), 0);
    for (time, bytes) in arrivals {
        received += bytes;
        let (x, y) = ((time - start) / duration * PLOT_WIDTH, (1.0 - received as f64 / total as f64) * PLOT_HEIGHT);
        path += &format!("H{}V{}", x as u32, y as u32);
    }
    let caption = texts.arrivals.replace("{}", &seconds(duration as u64, texts));
    let view_box = format!("0 -1 {} {}", PLOT_WIDTH as u32 + 1, PLOT_HEIGHT as u32 + 2);
    Some(
        view! {
            <figure>
                <svg viewBox=view_box preserveAspectRatio="none" aria-hidden="true"><path d=path /></svg>
                <figcaption>{caption}</figcaption>
            </figure>
        }
        .into_any(),
    )
}

pub fn seconds(ms: u64, texts: &Texts) -> String {
    let number = if ms < 1000 { format!("0.{:02}", ms / 10) } else { format!("{}.{}", ms / 1000, ms % 1000 / 100) };
    texts.seconds.replace("{}", &number)
}
