//! An answer's admission under its user's limits, and how much of their budget it may spend.

use std::time::Duration;

use super::grants::price_for;
use super::target::Target;
use crate::chat::team::{Account, Spent};
use crate::chat::{Failure, Usage};
use crate::store::{Claim, Store, new_id, now_ms};

const RELEASE_RETRY: Duration = Duration::from_secs(1);
/// Both are for a model whose own limit is unknown: what it may write at most, and a limit that it will not refuse.
const LONGEST_OUTPUT: u64 = 128_000;
const SAFE_LIMIT: u64 = 16_000;
/// For what a request has beside its messages.
const FRAMING_TOKENS: u64 = 32;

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

    /// Claims budget for a call, and gives the limit to send with it, if it needs one. Only that bounds reasoning that
    /// is not streamed. `earlier` is what the answer's other calls have used.
    pub async fn open_call(
        &mut self,
        target: &Target,
        earlier: Spent,
        asked: Option<u64>,
    ) -> Result<Option<u64>, Failure> {
        let asked = asked.or(target.facts.usual_output);
        let room = target.facts.context.map(|context| context.saturating_sub(target.input_tokens).max(1));
        let most = [asked, target.facts.max_output, room].into_iter().flatten().min().unwrap_or(LONGEST_OUTPUT);
        let grant = self.claim(target, earlier, 0, most).await?.filter(|&grant| grant < most);
        Ok(grant.map(|grant| if asked.or(target.facts.max_output).is_some() { grant } else { grant.min(SAFE_LIMIT) }))
    }

    /// Claims more for a call that has passed its grant, as some servers ignore a limit.
    pub async fn cover(&mut self, target: &Target, earlier: Spent, output_bytes: usize) -> Result<(), Failure> {
        if output_bytes > self.covered_bytes {
            self.claim(target, earlier, output_bytes, SAFE_LIMIT).await?;
        }
        Ok(())
    }

    /// `None` without a budget.
    async fn claim(
        &mut self,
        target: &Target,
        earlier: Spent,
        output_bytes: usize,
        wanted_tokens: u64,
    ) -> Result<Option<u64>, Failure> {
        let Some(store) = self.claim_in.as_ref().filter(|_| self.account.allowance.budget.is_some()) else {
            self.covered_bytes = usize::MAX;
            return Ok(None);
        };
        let price = price_for(&self.account, &target.model, &target.facts)?;
        let (input_tokens, output_tokens) = (target.input_tokens + FRAMING_TOKENS, Usage::tokens_in(output_bytes));
        let cost_usd = Usage { input_tokens, output_tokens, ..Usage::default() }.cost_usd(price);
        let claim = Claim {
            answer_id: self.answer_id.clone(),
            model: format!("{}:{}", target.connection.id, target.model),
            used: earlier.plus(Spent { input_tokens, output_tokens, cost_usd }),
            wanted_tokens,
            usd_each: price.output / 1e6,
        };
        let grant = store.claim(&self.account.id, claim, now_ms()).await?;
        self.covered_bytes = output_bytes + Usage::bytes_in(grant);
        Ok(Some(grant))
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
