//! The stream doctor: a paced test stream, what arrived of it, and what that says of the path between.

use serde::{Deserialize, Serialize};
use sse_core::{SseDecoder, SseEvent};

use super::json;

pub const PATH: &str = "/api/doctor/stream";
pub const TICKS: u32 = 10;
pub const PACE_MS: u32 = 200;
/// The test's silence is a heartbeat's, up to this.
pub const MAX_SILENCE_MS: u32 = 60_000;
pub const TIME_LIMIT_MS: u32 = MAX_SILENCE_MS + 20_000;
pub const TICK: &str = "tick";
/// Comes after the silence.
pub const END: &str = "end";

/// Arrivals that are closer than this count as one.
const SAME_TIME_MS: u32 = PACE_MS / 4;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tick {
    pub silence_ms: u32,
}

/// Times count from the request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    /// Of the ticks.
    pub arrivals_ms: Vec<u32>,
    pub silence_ms: u32,
    pub ended_ms: u32,
    pub is_whole: bool,
    /// Blank for none.
    pub encoding: String,
    /// As ALPN names it, such as `h2`.
    pub protocol: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    /// No tick came at all.
    Nothing,
    Buffering,
    Compression,
    IdleTimeout,
    Http1,
}

impl Finding {
    /// Brooklet works over HTTP/1.1.
    pub fn is_fault(self) -> bool {
        self != Self::Http1
    }
}

#[derive(Default)]
pub struct Observer {
    pub seen: Observation,
    decoder: SseDecoder,
}

impl Observer {
    pub fn receive(&mut self, mut bytes: &[u8], now_ms: u32) {
        while let Some(event) = self.decoder.next(&mut bytes) {
            let Ok(SseEvent::Message(event)) = event else { continue };
            self.seen.is_whole |= event.event == END;
            if let Some(Tick { silence_ms }) = json::parse(&event.data).filter(|_| event.event == TICK) {
                self.seen.silence_ms = silence_ms;
                self.seen.arrivals_ms.push(now_ms);
            }
        }
    }
}

impl Observation {
    pub fn distinct_times(&self) -> usize {
        self.arrivals_ms.chunk_by(|earlier, later| later.abs_diff(*earlier) < SAME_TIME_MS).count()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let has_ticks = !self.arrivals_ms.is_empty();
        // A busy machine may join a few.
        let is_held = has_ticks && self.distinct_times() * 2 <= self.arrivals_ms.len();
        let all = [
            (!has_ticks, Finding::Nothing),
            (is_held, Finding::Buffering),
            // A compressor that flushes does no harm.
            (is_held && !matches!(&*self.encoding, "" | "identity"), Finding::Compression),
            (has_ticks && !self.is_whole, Finding::IdleTimeout),
            (self.protocol.starts_with("http/1"), Finding::Http1),
        ];
        all.into_iter().filter_map(|(is_found, finding)| is_found.then_some(finding)).collect()
    }

    /// How long after the last tick was written the stream ended.
    pub fn idle_ms(&self) -> u32 {
        self.ended_ms.saturating_sub((TICKS - 1) * PACE_MS)
    }
}
