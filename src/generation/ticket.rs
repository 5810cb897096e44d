//! An answer's admission under its user's limits, and how much of their budget it may spend.

use std::time::Duration;

use super::grants::price_for;
use super::target::Target;
use crate::chat::team::{Account, Spent};
use crate::chat::{Failure, Usage};
use crate::store::{Store, new_id, now_ms};

const RELEASE_RETRY: Duration = Duration::from_secs(1);

pub(super) struct Ticket {
    pub answer_id: String,
    pub account: Account,
    /// Has the claim, until that is settled. A user without limits needs none.
    claim_in: Option<Store>,
    /// Of the running call's output.
    covered_bytes: usize,
}

impl Ticket {
    /// For all of so many answers, or for none.
    pub async fn issue(
        store: &Store,
        account: &Account,
        count: usize,
        is_temporary: bool,
    ) -> Result<Vec<Self>, Failure> {
        let ids: Vec<_> = (0..count).map(|_| new_id(is_temporary)).collect();
        let claim_in = account.allowance.has_limits().then_some(store);
        let ticket = |id: &String| Self {
            answer_id: id.clone(),
            account: account.clone(),
            claim_in: claim_in.cloned(),
            covered_bytes: 0,
        };
        // Before the claims are made, so that they are released even if the client goes away meanwhile.
        let mut tickets: Vec<_> = ids.iter().map(ticket).collect();
        if claim_in.is_some()
            && let Err(refusal) = store.admit(account, ids, now_ms()).await
        {
            tickets.iter_mut().filter(|_| refusal.retry_after.is_some()).for_each(Self::settled);
            return Err(refusal);
        }
        Ok(tickets)
    }

    /// Claims more of the budget, for a call that has written `output_bytes`, if that is needed. `earlier` is what the
    /// answer's other calls have used.
    pub async fn cover(&mut self, target: &Target, earlier: Spent, output_bytes: Option<usize>) -> Result<(), Failure> {
        let is_covered = output_bytes.is_some_and(|bytes| bytes < self.covered_bytes);
        let Some(store) = self.claim_in.as_ref().filter(|_| self.account.allowance.budget.is_some() && !is_covered)
        else {
            return Ok(());
        };
        let (price, written) = (price_for(&self.account, &target.model, &target.facts)?, output_bytes.unwrap_or(0));
        let (input_tokens, output_tokens) = (target.input_tokens, Usage::tokens_in(written));
        let cost_usd = Usage { input_tokens, output_tokens, ..Usage::default() }.cost_usd(price);
        let needed = (earlier.plus(Spent { input_tokens, output_tokens, cost_usd }), price.output / 1e6);
        let answer = (&*self.answer_id, (&*target.connection.id, &*target.model));
        self.covered_bytes = written + Usage::bytes_in(store.claim(&self.account, answer, needed, now_ms()).await?);
        Ok(())
    }

    /// There is no claim left to release.
    pub fn settled(&mut self) {
        self.claim_in = None;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Some(store) = self.claim_in.take() else { return };
        let id = std::mem::take(&mut self.answer_id);
        tokio::spawn(async move {
            while store.release_claim(&id).await.is_err() {
                tokio::time::sleep(RELEASE_RETRY).await;
            }
        });
    }
}
