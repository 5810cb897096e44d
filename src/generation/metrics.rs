//! This process's figures, for Prometheus. No label has a model or a user: a request can name any model.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::chat::Done;

const TTFT_BUCKETS_S: [f64; 11] = [0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 120.0];

type Labels = Vec<(&'static str, String)>;

pub(super) struct Metrics {
    registry: Registry,
    running: Gauge,
    tasks: Gauge,
    ttft: Family<Labels, Histogram>,
    endings: Family<Labels, Counter>,
    tokens: Family<Labels, Counter>,
    cost: Family<Labels, Counter<f64, AtomicU64>>,
}

impl Metrics {
    pub fn new() -> Self {
        let (running, tasks, endings, tokens, cost) = Default::default();
        let ttft = Family::new_with_constructor((|| Histogram::new(TTFT_BUCKETS_S)) as fn() -> _);
        let mut all = Self { registry: Registry::with_prefix("brooklet"), running, tasks, ttft, endings, tokens, cost };
        all.registry.register("running_answers", "Answers that are being written", all.running.clone());
        all.registry.register("tasks", "Tasks that are alive, for answers, connections and chores", all.tasks.clone());
        all.registry.register("ttft_seconds", "The time to an answer's first token", all.ttft.clone());
        all.registry.register("answers", "Answers that have ended, by cause", all.endings.clone());
        all.registry.register("tokens", "Tokens used by answers that have ended", all.tokens.clone());
        all.registry.register("cost_usd", "What answers have cost, where that is known", all.cost.clone());
        all
    }

    pub fn count(&self, connection: &str, done: &Done, ended_by: &str) {
        let labels = |more: &[(&'static str, &str)]| -> Labels {
            [("connection", connection)].iter().chain(more).map(|&(name, value)| (name, value.into())).collect()
        };
        self.endings.get_or_create(&labels(&[("status", done.status.as_str()), ("ended_by", ended_by)])).inc();
        for (kind, tokens) in [("input", done.usage.input_tokens), ("output", done.usage.output_tokens)] {
            self.tokens.get_or_create(&labels(&[("kind", kind)])).inc_by(tokens);
        }
        done.ttft_ms.inspect(|&ms| self.ttft.get_or_create(&labels(&[])).observe(ms as f64 / 1000.0));
        done.cost_usd.inspect(|&usd| _ = self.cost.get_or_create(&labels(&[])).inc_by(usd));
    }

    pub fn render(&self, running: usize) -> String {
        self.running.set(running as i64);
        self.tasks.set(tokio::runtime::Handle::current().metrics().num_alive_tasks() as i64);
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }
}
