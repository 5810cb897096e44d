//! An answer's first call. Only until it gives output is a failure retried, or passed down the fallbacks.

use super::Run;
use crate::chat::{Code, Failure, Message, Notice, Part};
use crate::generation::backoff::{Backoff, is_refusal, is_temporary};
use crate::generation::target::Target;
use crate::providers::{ModelName, Report};

impl Run<'_> {
    pub(super) async fn open(&mut self, history: &[Message]) -> Result<Report, Failure> {
        self.target.prepare(history).await;
        let mut fallbacks = self.fallbacks().into_iter();
        let mut result = self.ask_patiently(history, fallbacks.len() > 0).await;
        // Once the first model has failed for now, any failure leads on to the next.
        if result.as_ref().is_err_and(is_temporary) {
            while let Err(failure) = &result
                && !self.tally.has_output()
                && let Some(next) = fallbacks.next()
            {
                self.abandon_call();
                self.target = next;
                let (connection, model) = (self.target.connection.id.clone(), self.target.model.clone());
                self.answer.append(Part::Notice(Notice::Fallback { connection, model, cause: failure.code }));
                self.target.prepare(history).await;
                result = self.ask_patiently(history, fallbacks.len() > 0).await;
            }
        }
        result
    }

    async fn ask_patiently(&mut self, history: &[Message], has_fallback: bool) -> Result<Report, Failure> {
        let retries = self.generations.policy.retries;
        let is_rationed = self.target.connection.is_rationed(&self.target.model);
        let mut backoff = Backoff::new(if is_rationed { retries.min(1) } else { retries }, has_fallback);
        loop {
            let failure = match self.ask(history).await {
                Err(failure) if !self.tally.has_output() => failure,
                settled => return settled,
            };
            let is_worth_another_form = match failure.code {
                Code::ContextTooLong => self.target.window.halve(history),
                // Which models have a mode for schemas, and which schemas it takes, no list says.
                _ => {
                    is_refusal(&failure)
                        && self.equipment.schema.is_some()
                        && std::mem::take(&mut self.target.enforces_schema)
                }
            };
            if is_worth_another_form {
                self.abandon_call();
                continue;
            }
            let Some(wait) = backoff.wait_after(&failure) else { return Err(with_its_wait(failure)) };
            self.abandon_call();
            let (model, cause, wait_ms) = (self.target.model.clone(), failure.code, wait.as_millis() as u64);
            self.answer.append(Part::Notice(Notice::Retrying { model, cause, wait_ms }));
            tokio::time::sleep(wait).await;
        }
    }

    /// The model's own list, or else the common one. No model is asked that the operator has not listed,
    /// or that the user may not use.
    fn fallbacks(&self) -> Vec<Target> {
        let Target { connection, model, facts, .. } = &self.target;
        let names = facts.fallbacks.as_ref().unwrap_or(&self.generations.policy.fallbacks);
        let target = |name: &ModelName| {
            let found = self.generations.providers.connection(Some(&name.connection));
            let found = found.inspect_err(|_| tracing::warn!(name.connection, "a fallback has no such connection"));
            Some(Target::new(found.ok()?, name.model.clone()))
        };
        names
            .iter()
            .filter(|name| (&name.connection, &name.model) != (&connection.id, model))
            .filter(|name| self.ticket.account.may_use_model(&name.connection, &name.model))
            .filter_map(target)
            .collect()
    }

    /// Closes a call that gave nothing. It counts only for what its provider has reported.
    fn abandon_call(&mut self) {
        let report = self.call.take().map_or_default(|call| call.close(&mut Vec::new()));
        let usage = report.usage.filter(|usage| !usage.estimated);
        self.tally.add_call(&Report { usage, cost_usd: report.cost_usd, ..Report::default() }, self.target.facts.price);
    }
}

fn with_its_wait(mut failure: Failure) -> Failure {
    if let Some(seconds) = failure.retry_after.map(|wait| wait.as_secs()).filter(|&seconds| seconds > 1)
        && failure.code != Code::BudgetSpent
    {
        failure.message += &format!(" It asks for a wait of {seconds} s.");
    }
    failure
}
