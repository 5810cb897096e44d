//! Builds the body of a Chat Completions request. Unset fields are left out, because some servers refuse null.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Dialect;
use crate::chat::{CallState, Message, Part, Role, Setup};
use crate::providers::Prompt;

/// Chat templates insist that turns alternate, and several servers refuse an empty one.
const NO_ANSWER: &str = "(No answer was given.)";

pub fn request_body(prompt: &Prompt, dialect: Dialect) -> Value {
    let setup = &prompt.answer.setup;
    let mut turns = Turns { setup, dialect, messages: Vec::new() };
    for message in prompt.history {
        match message.role {
            Role::User => turns.messages.push(json!({ "role": "user", "content": message.text() })),
            Role::Assistant => {
                let closing_text = turns.push_tool_rounds(message);
                let content = if closing_text.trim().is_empty() { NO_ANSWER } else { &closing_text };
                turns.push_assistant(json!({ "content": content }));
            }
        }
    }
    turns.push_tool_rounds(prompt.answer);

    let mut body = json!({ "model": setup.model, "stream": true });
    body["messages"] = turns.messages.into();
    if dialect != Dialect::Mistral {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(|spec| json!({ "type": "function", "function": spec })).collect();
    }
    body
}

struct Turns<'a> {
    setup: &'a Setup,
    dialect: Dialect,
    messages: Vec<Value>,
}

impl Turns<'_> {
    /// Returns the text that follows the last round.
    fn push_tool_rounds(&mut self, answer: &Message) -> String {
        // Signatures mean something only to the model that made them.
        let same_model = (&answer.setup.connection, &answer.setup.model) == (&self.setup.connection, &self.setup.model);
        let mut text = String::new();
        for (index, part) in answer.parts.iter().enumerate() {
            match part {
                Part::Text(more) => text.push_str(more),
                Part::Handover(echo) => {
                    let echo = if same_model { echo } else { &Value::Null };
                    self.push_round(&std::mem::take(&mut text), echo, &answer.parts[index + 1..]);
                }
                _ => {}
            }
        }
        text
    }

    /// `rest` begins with the verdicts on the round's calls, then their results. Every call gets a reply.
    fn push_round(&mut self, text: &str, echo: &Value, rest: &[Part]) {
        let (mut calls, mut replies) = (Vec::new(), Vec::new());
        let judged = rest.iter().map_while(|part| match part {
            Part::ToolCall(call) if call.state != CallState::Receiving => Some(call),
            _ => None,
        });
        for call in judged {
            let result = rest.iter().find_map(|part| match part {
                Part::ToolResult(result) if result.id == call.id => Some(result),
                _ => None,
            });
            // Servers parse replayed arguments, so those of an invalid call would sink the whole request.
            let arguments = if let CallState::Ready { arguments } = &call.state { arguments } else { &json!({}) };
            let content = match (&call.state, result) {
                (CallState::Invalid { reason }, _) => format!("Error: the call was not run. {reason}"),
                (_, Some(result)) if result.ok => result.content.clone(),
                (_, Some(result)) => format!("Error: {}", result.content),
                (_, None) => "Error: the call was cancelled.".into(),
            };
            let id = self.call_id(&call.id);
            let function = json!({ "name": legal_name(&call.name), "arguments": arguments.to_string() });
            let mut replayed = json!({ "id": id, "type": "function", "function": function });
            if let Some(extra) = echo["calls"].get(&call.id) {
                replayed["extra_content"] = extra.clone();
            }
            calls.push(replayed);
            replies.push(json!({ "role": "tool", "tool_call_id": id, "content": content }));
        }

        let mut message = Value::Object(echo["turn"].as_object().cloned().unwrap_or_default());
        message["content"] = text.into();
        message["tool_calls"] = calls.into();
        self.push_assistant(message);
        self.messages.extend(replies);
    }

    fn push_assistant(&mut self, mut message: Value) {
        message["role"] = "assistant".into();
        // A router in DeepSeek's dialect also serves other makers' models.
        let is_deepseek = self.dialect == Dialect::DeepSeek && self.setup.model.to_lowercase().contains("deepseek");
        if is_deepseek && message["reasoning_content"].is_null() {
            message["reasoning_content"] = "".into();
        }
        self.messages.push(message);
    }

    fn call_id(&self, id: &str) -> String {
        let fits_mistral = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if self.dialect != Dialect::Mistral || fits_mistral {
            id.into()
        } else {
            hex::encode(Sha256::digest(id))[..9].into()
        }
    }
}

/// A name that the model made up may hold anything, and OpenAI checks replayed names too.
fn legal_name(name: &str) -> String {
    let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if name.is_empty() { "unnamed".into() } else { name.chars().take(64).map(legal).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chat::{ToolCall, ToolResult, test_message};

    fn call(id: &str, name: &str, state: CallState) -> Part {
        Part::ToolCall(ToolCall { id: id.into(), name: name.into(), state })
    }

    /// The body that follows an answer by `old_model` with these parts.
    fn body_after(parts: Vec<Part>, old_model: &str, dialect: Dialect) -> Value {
        let user = |text: &str| test_message("", None, Role::User, vec![Part::Text(text.into())]);
        let answer = |model: &str, parts| Message {
            setup: Setup { model: model.into(), ..Setup::default() },
            ..test_message("", None, Role::Assistant, parts)
        };
        let history = [user("first"), answer(old_model, parts), user("second")];
        request_body(&Prompt { history: &history, answer: &answer("deepseek", vec![]), tools: &[] }, dialect)
    }

    fn tool_round() -> Vec<Part> {
        let ready = || CallState::Ready { arguments: json!({ "a": 1 }) };
        vec![
            Part::Reasoning("hm".into()),
            Part::Text("Let me see.".into()),
            call("call_a", "f", CallState::Receiving),
            Part::Handover(json!({ "turn": { "reasoning_content": "hm" }, "calls": { "call_a": { "sig": 1 } } })),
            call("call_a", "f", ready()),
            call("call_b", "g h", CallState::Invalid { reason: "Bad.".into() }),
            call("call_c", "f", ready()),
            Part::ToolResult(ToolResult { id: "call_a".into(), ok: true, content: "2".into() }),
        ]
    }

    #[test]
    fn every_replayed_call_has_a_reply_and_turns_alternate() {
        let function = |name, arguments| json!({ "name": name, "arguments": arguments });
        let expected = json!({
            "model": "deepseek", "stream": true, "stream_options": { "include_usage": true },
            "messages": [
                { "role": "user", "content": "first" },
                { "role": "assistant", "content": "Let me see.", "reasoning_content": "hm", "tool_calls": [
                    { "id": "call_a", "type": "function", "function": function("f", r#"{"a":1}"#), "extra_content": { "sig": 1 } },
                    { "id": "call_b", "type": "function", "function": function("g_h", "{}") },
                    { "id": "call_c", "type": "function", "function": function("f", r#"{"a":1}"#) },
                ] },
                { "role": "tool", "tool_call_id": "call_a", "content": "2" },
                { "role": "tool", "tool_call_id": "call_b", "content": "Error: the call was not run. Bad." },
                { "role": "tool", "tool_call_id": "call_c", "content": "Error: the call was cancelled." },
                { "role": "assistant", "content": NO_ANSWER },
                { "role": "user", "content": "second" },
            ],
        });
        assert_eq!(body_after(tool_round(), "deepseek", Dialect::Standard), expected);
    }

    #[test]
    fn a_call_that_was_cut_is_not_replayed() {
        let cut = CallState::Invalid { reason: "Cut.".into() };
        let parts = vec![Part::Text("So".into()), call("a", "f", CallState::Receiving), call("a", "f", cut)];
        let body = body_after(parts, "deepseek", Dialect::Standard);
        assert_eq!(body["messages"][1], json!({ "role": "assistant", "content": "So" }));
    }

    #[test]
    fn opaque_data_goes_back_only_to_the_model_that_made_it() {
        let body = body_after(tool_round(), "another", Dialect::Standard).to_string();
        assert!(!body.contains("reasoning_content") && !body.contains("extra_content"), "{body}");
    }

    #[test]
    fn deepseek_gets_reasoning_content_on_every_assistant_message() {
        let body = body_after(tool_round(), "another", Dialect::DeepSeek);
        assert_eq!([1, 5].map(|index| body["messages"][index]["reasoning_content"].as_str()), [Some(""); 2]);
    }

    #[test]
    fn mistral_gets_short_ids_and_no_stream_options() {
        let body = body_after(tool_round(), "another", Dialect::Mistral);
        let id = body["messages"][1]["tool_calls"][0]["id"].as_str().unwrap();
        assert_eq!((id.len(), body["messages"][2]["tool_call_id"].as_str()), (9, Some(id)));
        assert_eq!(body.get("stream_options"), None);
    }
}
