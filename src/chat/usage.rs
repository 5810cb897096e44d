//! Tokens, and what they cost.

use serde::{Deserialize, Serialize};

use super::Price;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Usage {
    /// Includes those that were read from a cache or written to one.
    pub input_tokens: u64,
    /// Includes reasoning.
    pub output_tokens: u64,
    pub estimated: bool,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_read_tokens: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// What a provider does about an answer whose connection has been closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    Stops,
    MayContinue,
    Continues,
}

/// What a chat's answers have cost, on all its branches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Cost {
    /// Null if no answer's cost is known.
    pub usd: Option<f64>,
    /// The answers that used tokens at an unknown price.
    pub unpriced_answers: usize,
}

impl Usage {
    /// Four bytes of UTF-8 to a token is near the mark for English, code and Hangul alike.
    pub fn tokens_in(bytes: usize) -> u64 {
        bytes.div_ceil(4) as u64
    }

    pub fn bytes_in(tokens: u64) -> usize {
        tokens as usize * 4
    }

    pub fn estimate(input_bytes: usize, output_bytes: usize) -> Self {
        let (input_tokens, output_tokens) = (Self::tokens_in(input_bytes), Self::tokens_in(output_bytes));
        Self { input_tokens, output_tokens, estimated: true, ..Self::default() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            estimated: self.estimated || other.estimated,
            cache_read_tokens: self.cache_read_tokens.saturating_add(other.cache_read_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
        }
    }

    pub fn is_none(self) -> bool {
        (self.input_tokens, self.output_tokens) == (0, 0)
    }

    pub fn cost_usd(self, price: Price) -> f64 {
        // Providers have reported more cached tokens than input.
        let uncached = self.input_tokens.saturating_sub(self.cache_read_tokens).saturating_sub(self.cache_write_tokens);
        let items = [
            (uncached, price.input),
            (self.cache_read_tokens, price.cache_read.unwrap_or(price.input)),
            (self.cache_write_tokens, price.cache_write.unwrap_or(price.input)),
            (self.output_tokens, price.output),
        ];
        items.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}
