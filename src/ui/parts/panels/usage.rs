//! Tokens, cost and time to first token, by day, model and user.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use leptos::prelude::*;
use serde::Deserialize;

use super::chart::Chart;
use super::{Words, grouped, page};
use crate::chat::team::{Account, Totals, UsageRow};
use crate::ui::Panel;
use crate::ui::figures::{dollars, seconds};
use crate::ui::text::fill;

const SPANS: [u32; 4] = [7, 30, 90, 365];
/// The rest share one colour.
const COLOURED: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Model,
    User,
}

pub fn usage(words: &Words, viewer: &Account, rows: &[UsageRow], (days, now_ms): (u32, i64), by: Grouping) -> Panel {
    let team = &words.team;
    let link = |label: String, span: u32, grouping: Grouping| {
        let href = format!("/usage?days={span}&by={}", if grouping == Grouping::User { "user" } else { "model" });
        view! { <a class="quiet" href=href aria-current=((span, grouping) == (days, by)).then_some("true")>{label}</a> }
    };
    let groupings = [(team.by_model, Grouping::Model), (team.by_user, Grouping::User)];
    let controls = view! {
        <div class="choices-row">
            <div class="choices">{SPANS.map(|span| link(fill(team.last_days, &[&span.to_string()]), span, by))}</div>
            {viewer.is_admin().then(|| view! { <div class="choices">{groupings.map(|(label, grouping)| link(label.into(), days, grouping))}</div> })}
            <a class="quiet" href=format!("/api/usage.csv?days={days}") download="">{team.csv}</a>
        </div>
    };
    let content = if rows.is_empty() {
        view! { <p class="none">{team.no_usage}</p> }.into_any()
    } else {
        let now = Timestamp::from_millisecond(now_ms).unwrap_or_default();
        let day = |back: u32| (now - SignedDuration::from_hours(24 * i64::from(back))).strftime("%F").to_string();
        figures(words, rows, &(0..days).rev().map(day).collect::<Vec<_>>(), by)
    };
    page(
        words,
        viewer,
        "/usage",
        team.usage,
        view! { <p class="standing">{team.usage_hint}</p>{controls}{content} }.into_any(),
    )
}

fn figures<'a>(words: &Words, rows: &'a [UsageRow], days: &[String], by: Grouping) -> AnyView {
    let team = &words.team;
    let name_of = |row: &'a UsageRow| match by {
        Grouping::Model => &*row.model,
        Grouping::User if row.user.is_empty() => team.deleted_user,
        Grouping::User => &*row.user,
    };
    let mut groups = Vec::from_iter(sums(rows, name_of));
    groups.sort_by_key(|(_, totals)| Reverse(tokens(totals)));
    let mut names: Vec<_> = groups.iter().map(|&(name, _)| name).take(COLOURED).collect();
    let cells = sums(rows, |row| (names.iter().position(|name| *name == name_of(row)).unwrap_or(COLOURED), &*row.day));
    names.extend((groups.len() > COLOURED).then_some(team.others));

    let chart = |title, is_stacked, value: fn(&Totals) -> f64, format: &dyn Fn(f64) -> String| {
        let values = |series| days.iter().map(|day| cells.get(&(series, &**day)).map_or(0.0, value)).collect();
        let series = names.iter().enumerate().map(|(series, name)| (*name, values(series))).collect();
        Chart { title, days, series, is_stacked, format }.view()
    };
    let by_day: Vec<_> = sums(rows, |row| &*row.day).into_iter().rev().collect();
    view! {
        <section class="charts">
            {chart(team.unit_tokens, true, |totals| tokens(totals) as f64, &|tokens| grouped(tokens as u64))}
            {chart(team.cost, true, |totals| totals.spent.cost_usd, &dollars)}
            {chart(team.ttft_chart, false, |totals| totals.mean_ttft_ms().map_or(0.0, |ms| ms.max(1) as f64), &|ms| seconds(ms as u64, words.texts))}
        </section>
        {table(words, if by == Grouping::User { team.by_user } else { team.by_model }, &groups, true)}
        {table(words, team.by_day, &by_day, false)}
    }
    .into_any()
}

fn tokens(totals: &Totals) -> u64 {
    totals.spent.input_tokens.saturating_add(totals.spent.output_tokens)
}

fn sums<'a, K: Ord>(rows: &'a [UsageRow], key: impl Fn(&'a UsageRow) -> K) -> BTreeMap<K, Totals> {
    let mut sums = BTreeMap::<_, Totals>::new();
    for row in rows {
        let sum = sums.entry(key(row)).or_default();
        *sum = sum.plus(row.totals);
    }
    sums
}

/// One that `is_legend` has the charts' colours, and a total.
fn table(words: &Words, title: &'static str, groups: &[(&str, Totals)], is_legend: bool) -> AnyView {
    let team = &words.team;
    let row = |name: &str, colour: Option<usize>, totals: &Totals| {
        let cost = totals.known_cost_usd().map_or(team.unknown.into(), |usd| match totals.unpriced_answers {
            0 => dollars(usd),
            _ => fill(words.texts.at_least, &[&dollars(usd)]),
        });
        let ttft = totals.mean_ttft_ms().map_or("–".into(), |ms| seconds(ms, words.texts));
        let counts = [totals.answers, totals.spent.input_tokens, totals.spent.output_tokens].map(grouped);
        let cells = counts.into_iter().chain([cost, ttft]).map(|cell| view! { <td>{cell}</td> }).collect_view();
        let colour = colour.map(|number| view! { <i class=format!("s{number}")></i> });
        view! { <tr><th scope="row">{colour}{name.to_owned()}</th>{cells}</tr> }
    };
    let rows = groups
        .iter()
        .enumerate()
        .map(|(index, (name, totals))| row(name, is_legend.then_some(index.min(COLOURED)), totals));
    let total = groups.iter().fold(Totals::default(), |sum, (_, totals)| sum.plus(*totals));
    let headings = [title, team.answers, team.input, team.output, team.cost, team.ttft];
    view! {
        <section class="sums" aria-label=title tabindex="0">
            <table>
                <thead><tr>{headings.map(|heading| view! { <th scope="col">{heading}</th> })}</tr></thead>
                <tbody>{rows.collect_view()}</tbody>
                {is_legend.then(|| view! { <tfoot>{row(team.total, None, &total)}</tfoot> })}
            </table>
        </section>
    }
    .into_any()
}
