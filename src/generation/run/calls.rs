//! The tool calls of one round. All are judged, and then the valid ones run side by side, each once it may.

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::{Run, call_part, cite};
use crate::chat::{CallState, Failure, Part, Source, ToolCall, ToolResult, is_temporary};
use crate::generation::answer::Cause;
use crate::generation::{Answer, Generations};
use crate::providers::transcript::Echo;
use crate::store::new_id;
use crate::tools::{Outcome, ValidCall};

enum Ending {
    Ran(ToolResult, Vec<Source>),
    Refused,
    /// The server began to shut down while the call was waiting for approval.
    Undecided,
}

impl Run<'_> {
    /// Only for a round that has ended normally.
    pub(super) async fn run_tools(&mut self, echo: Echo) -> Result<(), Failure> {
        let (generations, answer) = (self.generations, self.answer);
        let allowed = generations.allowed_tools(&answer.user).await?;
        // They stay where a Stop finds them until all are judged.
        let judged = join_all(
            self.fragments.calls().iter().map(|call| self.equipment.tools.validate(&call.name, &call.arguments)),
        )
        .await;
        let calls = self.fragments.take();
        let marks = calls.iter().filter_map(|call| Some((call.id.clone(), call.echo.clone()?)));
        let mut verdicts = vec![self.handover(Echo { calls: marks.collect(), ..echo })];
        let mut running = FuturesUnordered::new();
        for (call, judged) in calls.into_iter().zip(judged) {
            let state = match judged {
                Ok(valid) => {
                    let arguments = valid.arguments.clone();
                    // Regenerate must not send a mail or make a payment again unasked.
                    let is_same =
                        |made: &ToolCall| made.name == call.name && made.state.arguments() == Some(&arguments);
                    let is_repeat = valid.has_effects() && self.calls_made.iter().any(is_same);
                    let waits = is_repeat || valid.needs_approval() && !allowed.contains(&call.name);
                    running.push(see_through(generations, answer, call.id.clone(), valid));
                    if waits { CallState::NeedsApproval { arguments } } else { CallState::Ready { arguments } }
                }
                Err(reason) => CallState::Invalid { reason },
            };
            verdicts.push(call_part(&call.id, &call.name, state));
        }
        // In one step, so that no decision comes between them.
        answer.log.send_modify(|message| message.parts.extend(verdicts));

        let (mut result_bytes, mut is_undecided) = (0, false);
        while let Some(ending) = running.next().await {
            match ending {
                Ending::Ran(result, sources) => {
                    result_bytes += result.content.len();
                    answer.append(Part::ToolResult(result));
                    sources.into_iter().for_each(|source| cite(answer, &mut self.source_urls, source));
                }
                Ending::Refused => {}
                Ending::Undecided => is_undecided = true,
            }
        }
        if is_undecided {
            answer.cancel(Cause::Shutdown);
            std::future::pending().await
        }
        self.tally.add_bytes(result_bytes)
    }
}

async fn see_through(generations: &Generations, answer: &Answer, id: String, call: ValidCall) -> Ending {
    let mut registry = generations.registry.subscribe();
    let is_allowed = tokio::select! {
        biased;
        is_allowed = answer.approval(&id) => is_allowed,
        // A person may take hours, and a restart should not wait for them.
        _ = registry.wait_for(|registry| registry.draining) => return Ending::Undecided,
    };
    if !is_allowed {
        return Ending::Refused;
    }
    // After a crash, neither user nor model may be told that a call which began was never made.
    if call.has_effects() {
        let end = answer.message().end();
        generations.save_now.notify_one();
        let _ = answer.saved.subscribe().wait_for(|saved| *saved >= end).await;
    }

    let Outcome { ok, text, images, sources } = call.run().await;
    let mut result = ToolResult { id, ok, content: text, images: Vec::new() };
    let conversation_id = answer.message().conversation_id.clone();
    for (number, bytes) in (1..).zip(images) {
        let store = async {
            let file = generations
                .files
                .read_image(new_id(is_temporary(&conversation_id)), &format!("Image {number}"), bytes)
                .await?;
            generations.store.add_file(&answer.user, file, Some(conversation_id.clone())).await
        };
        match store.await {
            Ok(image) => result.images.push(image),
            Err(failure) => result.content += &format!("\n[Image {number} was left out. {failure}]"),
        }
    }
    Ending::Ran(result, sources)
}
