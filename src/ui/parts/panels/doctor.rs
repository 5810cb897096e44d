//! The stream doctor's page, and what it says of a test.

use leptos::prelude::*;

use super::{Words, page};
use crate::chat::probe::{self, Finding, Observation};
use crate::chat::team::Account;
use crate::ui::Panel;
use crate::ui::figures::seconds;
use crate::ui::text::fill;

pub fn doctor(words: &Words, viewer: &Account) -> Panel {
    let content = view! {
        <p class="standing">{words.team.doctor_hint}</p>
        <div><button type="button" class="action" data-probe="">{words.team.run_test}</button></div>
        <div id="diagnosis" role="status"></div>
    };
    page(words, viewer, "/doctor", words.team.doctor, content.into_any())
}

/// The verdict, each cause with its fix, and then the figures. Each comes with whether it is a fault.
pub fn verdicts(words: &Words, seen: &Observation) -> Vec<(String, bool)> {
    let (team, findings, time) = (&words.team, seen.findings(), |ms: u32| seconds(ms.into(), words.texts));
    let explain = |finding: &Finding| match finding {
        Finding::Nothing => team.nothing.into(),
        Finding::Buffering => team.buffering.into(),
        Finding::Compression => fill(team.compression, &[&seen.encoding]),
        Finding::IdleTimeout => fill(team.idle_timeout, &[&time(seen.idle_ms()), &time(seen.silence_ms)]),
        Finding::Http1 => team.http1.into(),
    };
    let [distinct, events] = [seen.distinct_times(), seen.arrivals_ms.len()].map(|count| count.to_string());
    let summary = (events != "0").then(|| (fill(team.arrivals, &[&distinct, &events, &seen.protocol]), false));
    let healthy = findings.iter().all(|finding| !finding.is_fault()).then(|| (team.healthy.into(), false));
    let causes = findings.iter().map(|finding| (explain(finding), finding.is_fault()));
    healthy.into_iter().chain(causes).chain(summary).collect()
}

pub fn diagnosis(words: &Words, seen: &Observation) -> String {
    let span_ms = seen.arrivals_ms.iter().copied().fold(probe::TICKS * probe::PACE_MS, u32::max);
    let at = |ms: u32| format!("left:{:.1}%", f64::from(ms) / f64::from(span_ms) * 100.0);
    let event = |(number, &arrived): (u32, &u32)| {
        view! { <span><i style=at(number * probe::PACE_MS)></i><b style=at(arrived) title=format!("{arrived} ms")></b></span> }
    };
    let verdict = |(text, is_fault)| view! { <p class=if is_fault { "problem" } else { "notice" }>{text}</p> };
    let plot = (!seen.arrivals_ms.is_empty()).then(|| {
        view! {
            <figure class="chart">
                <div class="timeline" aria-hidden="true">{(0..).zip(&seen.arrivals_ms).map(event).collect_view()}</div>
                <p><small>"0"</small><small>{seconds(span_ms.into(), words.texts)}</small></p>
                <figcaption><small>{words.team.arrival_plot}</small></figcaption>
            </figure>
        }
    });
    view! { <section>{verdicts(words, seen).into_iter().map(verdict).collect_view()}{plot}</section> }.to_html()
}
