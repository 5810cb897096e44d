//! A chart by day. It is made of boxes, so that it fits any width and its text keeps its size.

use leptos::prelude::*;

pub struct Chart<'a> {
    pub title: &'static str,
    pub days: &'a [String],
    /// Each has a name, and a value for each day.
    pub series: Vec<(&'a str, Vec<f64>)>,
    /// Sums are stacked as bars. Means are dots.
    pub is_stacked: bool,
    pub format: &'a dyn Fn(f64) -> String,
}

impl Chart<'_> {
    /// `None` if it would be empty.
    pub fn view(&self) -> Option<AnyView> {
        let values = |day: usize| self.series.iter().map(move |(_, values)| values[day]);
        let height = |day| if self.is_stacked { values(day).sum() } else { values(day).fold(0.0, f64::max) };
        let top = Some((0..self.days.len()).map(height).fold(0.0, f64::max)).filter(|&top| top > 0.0)?;
        let mark = |day: usize, (number, (name, values)): (usize, &(&str, Vec<f64>))| {
            let (value, side) =
                (Some(values[day]).filter(|&value| value > 0.0)?, if self.is_stacked { "height" } else { "bottom" });
            let title = format!("{} · {name} · {}", self.days[day], (self.format)(value));
            Some(
                view! { <i class=format!("s{number}") style=format!("{side}:{:.1}%", value / top * 100.0) title=title></i> },
            )
        };
        let column = |day| view! { <span>{self.series.iter().enumerate().filter_map(|series| mark(day, series)).collect_view()}</span> };
        let view = view! {
            <figure class="chart">
                <figcaption>{self.title}</figcaption>
                <small>{(self.format)(top)}</small>
                <div class=if self.is_stacked { "bars" } else { "dots" } aria-hidden="true">{(0..self.days.len()).map(column).collect_view()}</div>
                <p><small>{self.days.first().cloned()}</small><small>{self.days.last().cloned()}</small></p>
            </figure>
        };
        Some(view.into_any())
    }
}
