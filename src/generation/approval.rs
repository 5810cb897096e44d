//! A tool call that waits for its user. A decision is a part of the answer's log, so the first one stands.

use std::collections::HashSet;

use super::{Answer, Generations};
use crate::bus::Verdict;
use crate::chat::api::{ApprovalRequest, Decision};
use crate::chat::{CallState, Code, Failure, Message, Part, ToolCall, ToolResult};

const REFUSED: &str = "The user refused this call. Do not try it again unless they ask.";

impl Generations {
    /// Those that the user has allowed for good.
    pub async fn allowed_tools(&self, user: &str) -> Result<HashSet<String>, Failure> {
        if self.tools.servers.is_empty() { Ok(HashSet::new()) } else { self.store.allowed_tools(user).await }
    }

    /// Harmless to repeat.
    pub async fn decide(&self, user: &str, id: &str, request: ApprovalRequest) -> Result<(), Failure> {
        let ApprovalRequest { call_id, decision } = request;
        let answer = self.answer(user, id).await?;
        let remote = self.remote.as_ref().filter(|_| answer.is_mirror);
        if let Some(remote) = remote {
            remote.await_call(&answer, &call_id).await;
        }
        let name = answer.message().call(&call_id).ok_or_else(|| Failure::not_found("tool call"))?.0.name.clone();
        let allows = decision != Decision::Refuse;
        let is_for_good =
            decision == Decision::Always && is_waiting(&answer.message(), &call_id) && !answer.is_ending();
        if is_for_good {
            // First, so that the next round finds it.
            self.store.set_tool_allowed(user, &name, true).await?;
        }
        let decided = Verdict { call_id: call_id.clone(), allows, tool: is_for_good.then_some(name) };
        match remote {
            Some(remote) => remote.decide(&answer, decided).await?,
            None => answer.decide(&decided),
        }
        match verdict(&answer.message(), &call_id) {
            Some(was_allowed) if was_allowed == allows => Ok(()),
            Some(_) => Err(Failure::new(Code::Conflict, "This call has been decided the other way already.")),
            None => Err(Failure::new(Code::Conflict, "This call is not waiting for approval, and will not run.")),
        }
    }
}

impl Answer {
    /// Whether the call may run. While this waits, the answer is not ended for want of a viewer.
    pub(super) async fn approval(&self, call_id: &str) -> bool {
        let _wanted = self.presence.stand_in();
        let mut log = self.log.subscribe();
        let decided = log.wait_for(|message| !is_waiting(message, call_id)).await;
        decided.is_ok_and(|message| verdict(&message, call_id) == Some(true))
    }

    pub(super) fn decide(&self, &Verdict { ref call_id, allows, ref tool }: &Verdict) {
        let is_meant = |call: &ToolCall| call.id == *call_id || Some(&call.name) == tool.as_ref();
        self.log.send_if_modified(|message| {
            let decide = |part: &Part| match part {
                Part::ToolCall(call @ ToolCall { id, state: CallState::NeedsApproval { arguments }, .. })
                    if is_meant(call) && is_waiting(message, id) =>
                {
                    Some(if allows {
                        Part::ToolCall(ToolCall {
                            state: CallState::Ready { arguments: arguments.clone() },
                            ..call.clone()
                        })
                    } else {
                        Part::ToolResult(ToolResult {
                            id: id.clone(),
                            ok: false,
                            content: REFUSED.into(),
                            images: vec![],
                        })
                    })
                }
                _ => None,
            };
            // Checked under the log's lock, because an answer that is ending has had its log copied to be stored.
            let decisions: Vec<_> = message.parts.iter().filter(|_| !self.is_ending()).filter_map(decide).collect();
            let is_changed = !decisions.is_empty();
            message.parts.extend(decisions);
            is_changed
        });
    }
}

pub(super) fn is_waiting(message: &Message, call_id: &str) -> bool {
    matches!(message.call(call_id), Some((ToolCall { state: CallState::NeedsApproval { .. }, .. }, None)))
}

fn verdict(message: &Message, call_id: &str) -> Option<bool> {
    let (call, result) = message.call(call_id)?;
    match call.state {
        CallState::Ready { .. } => Some(true),
        CallState::NeedsApproval { .. } => result.map(|_| false),
        CallState::Receiving | CallState::Invalid { .. } => None,
    }
}
