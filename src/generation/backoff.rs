//! Whether to ask a model again after a failure, and when.

use std::time::Duration;

use crate::chat::{Code, Failure};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(8);
/// For all the waits of one model together.
const BUDGET: Duration = Duration::from_secs(60);
const BUDGET_BEFORE_FALLBACK: Duration = Duration::from_secs(10);

pub(super) struct Backoff {
    retries_left: u32,
    next: Duration,
    budget: Duration,
}

impl Backoff {
    pub fn new(retries: u32, has_fallback: bool) -> Self {
        Self {
            retries_left: retries,
            next: FIRST_WAIT,
            budget: if has_fallback { BUDGET_BEFORE_FALLBACK } else { BUDGET },
        }
    }

    /// `None` to give this model up.
    pub fn wait_after(&mut self, failure: &Failure) -> Option<Duration> {
        // A model that has been silent for minutes may still be working, and billing.
        if !is_temporary(failure) || failure.code == Code::Timeout {
            return None;
        }
        self.retries_left = self.retries_left.checked_sub(1)?;
        // Spread out, so that answers that failed together do not return together.
        let own = self.next.mul_f64(0.75 + fastrand::f64() / 4.0);
        self.next = (self.next * 2).min(LONGEST_WAIT);
        let wait = failure.retry_after.unwrap_or(own);
        self.budget = self.budget.checked_sub(wait)?;
        Some(wait)
    }
}

/// Whether the provider found fault with the request itself.
pub(super) fn is_refusal(failure: &Failure) -> bool {
    failure.code == Code::ProviderError && !failure.retryable
}

pub(super) fn is_temporary(failure: &Failure) -> bool {
    failure.retryable && failure.code != Code::EmptyAnswer
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits_ms(mut backoff: Backoff, code: Code, retry_after: Option<u64>) -> Vec<u128> {
        let failure = Failure { retry_after: retry_after.map(Duration::from_secs), ..Failure::new(code, "") };
        std::iter::from_fn(|| backoff.wait_after(&failure)).map(|wait| wait.as_millis()).collect()
    }

    #[test]
    fn waits_double_up_to_a_limit() {
        let waits = waits_ms(Backoff::new(6, false), Code::Unreachable, None);
        assert_eq!(waits.len(), 6);
        for (wait, most) in waits.into_iter().zip([500, 1000, 2000, 4000, 8000, 8000]) {
            assert!((most * 3 / 4..=most).contains(&wait), "{wait}");
        }
    }

    #[test]
    fn a_wait_that_is_asked_for_is_kept_or_the_model_is_given_up() {
        let waits = |has_fallback, seconds| waits_ms(Backoff::new(2, has_fallback), Code::RateLimited, Some(seconds));
        assert_eq!([waits(false, 3), waits(false, 48), waits(false, 61)], [vec![3000; 2], vec![48_000], vec![]]);
        assert_eq!([waits(true, 3), waits(true, 48)], [vec![3000; 2], vec![]]);
    }
}
