//! Sorts a provider's fragments into calls. Arguments are joined here, never parsed or repaired.

use std::collections::HashSet;

use serde_json::Value;

use crate::chat::{CallFragment, Code, Failure};

const MAX_CALLS_PER_ROUND: usize = 32;
/// Longer than any real id or name, which are shown to users and sent back to the model.
const MAX_LABEL_BYTES: usize = 1024;

#[derive(Debug, Default, PartialEq)]
pub struct CollectedCall {
    /// Unique within the answer: the provider's id where that will do, else an invented one.
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub echo: Option<Value>,
    index: Option<i64>,
    given_id: Option<String>,
    brackets: Brackets,
}

/// Serves all the rounds of one answer.
#[derive(Default)]
pub struct Accumulator {
    calls: Vec<CollectedCall>,
    used_ids: HashSet<String>,
}

impl Accumulator {
    /// Returns the call if this fragment gave it its name.
    pub fn push(&mut self, fragment: CallFragment) -> Result<Option<&CollectedCall>, Failure> {
        if [&fragment.id, &fragment.name].into_iter().flatten().any(|label| label.len() > MAX_LABEL_BYTES) {
            let message = format!("The model sent a tool name or id of over {MAX_LABEL_BYTES} bytes. Try again.");
            return Err(Failure::new(Code::TooLarge, message));
        }
        let slot = match self.target(&fragment) {
            Some(slot) => slot,
            // Nothing to start a call with: a blank placeholder, or a signature for the call before.
            None if fragment.id.is_none() && fragment.name.is_none() && fragment.arguments.is_empty() => {
                let Some(newest) = self.calls.len().checked_sub(1) else { return Ok(None) };
                newest
            }
            None => self.open(&fragment)?,
        };

        let call = &mut self.calls[slot];
        call.given_id = call.given_id.take().or(fragment.id);
        call.echo = call.echo.take().or(fragment.echo);
        call.brackets.scan(&fragment.arguments);
        call.arguments.push_str(&fragment.arguments);
        Ok(fragment.name.filter(|_| call.name.is_empty()).map(|name| {
            call.name = name;
            &*call
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn calls(&self) -> &[CollectedCall] {
        &self.calls
    }

    /// Ends a round, and gives its calls in the order in which they began.
    pub fn take(&mut self) -> Vec<CollectedCall> {
        std::mem::take(&mut self.calls)
    }

    /// The call that a fragment continues. An index may be absent, always 0, or start at 1.
    fn target(&self, fragment: &CallFragment) -> Option<usize> {
        let at_index = |call: &CollectedCall| fragment.index.is_none() || call.index == fragment.index;
        let same_id = |call: &CollectedCall| fragment.id.is_some() && call.given_id == fragment.id;
        if let Some(slot) = self.calls.iter().rposition(|call| at_index(call) && same_id(call)) {
            return Some(slot);
        }
        let slot = self.calls.iter().rposition(at_index)?;
        let call = &self.calls[slot];
        let starts_another = match call.given_id {
            Some(_) => fragment.id.is_some(),
            None => fragment.name.as_ref().is_some_and(|name| {
                let is_whole = call.brackets.closed() || (call.arguments.is_empty() && *name != call.name);
                !call.name.is_empty() && is_whole
            }),
        };
        (!starts_another).then_some(slot)
    }

    fn open(&mut self, fragment: &CallFragment) -> Result<usize, Failure> {
        if self.calls.len() == MAX_CALLS_PER_ROUND {
            let message =
                format!("The model made over {MAX_CALLS_PER_ROUND} tool calls at once. Ask for less at a time.");
            return Err(Failure::new(Code::ToolLimit, message));
        }
        // Nine letters or digits, the only form that every provider accepts.
        let invent = || uuid::Uuid::now_v7().simple().to_string()[23..].to_owned();
        let id = fragment.id.clone().filter(|id| !self.used_ids.contains(id)).unwrap_or_else(invent);
        self.used_ids.insert(id.clone());
        self.calls.push(CollectedCall { id, index: fragment.index, ..CollectedCall::default() });
        Ok(self.calls.len() - 1)
    }
}

/// Tells where one call's arguments end, for providers that send no ids.
#[derive(Debug, Default, PartialEq)]
struct Brackets {
    opened: usize,
    closed: usize,
    in_string: bool,
    escaped: bool,
}

impl Brackets {
    fn scan(&mut self, text: &str) {
        for byte in text.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' if self.in_string => self.escaped = true,
                b'{' if !self.in_string => self.opened += 1,
                b'}' if !self.in_string => self.closed += 1,
                _ => {}
            }
        }
    }

    fn closed(&self) -> bool {
        self.opened > 0 && self.opened == self.closed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Fragment<'a> = (Option<i64>, &'a str, &'a str, &'a str);

    fn fragment((index, id, name, arguments): Fragment) -> CallFragment {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        CallFragment { index, id: given(id), name: given(name), arguments: arguments.into(), echo: None }
    }

    #[track_caller]
    fn check(fragments: &[Fragment], expected: &[(&str, &str)]) {
        let mut accumulator = Accumulator::default();
        let named = fragments.iter().filter(|&&each| accumulator.push(fragment(each)).unwrap().is_some()).count();
        let calls = accumulator.take();
        assert_eq!(calls.iter().map(|call| (&*call.name, &*call.arguments)).collect::<Vec<_>>(), expected);
        assert_eq!(calls.iter().map(|call| &call.id).collect::<HashSet<_>>().len(), expected.len());
        assert_eq!(named, expected.len());
    }

    const TWO: &[(&str, &str)] = &[("f", r#"{"a":1}"#), ("g", r#"{"b":2}"#)];

    #[test]
    fn interleaved_fragments_follow_their_index() {
        let (first, second) = ((Some(0), "x", "f", r#"{"a":"#), (Some(1), "y", "g", r#"{"b":"#));
        check(&[first, second, (Some(0), "", "", "1}"), (Some(1), "", "", "2}")], TWO);
    }

    #[test]
    fn ids_tell_calls_apart_where_the_index_is_absent_or_always_zero() {
        for index in [None, Some(0)] {
            let (first, second) = ((index, "x", "f", r#"{"a":"#), (index, "y", "g", r#"{"b":"#));
            check(&[first, (index, "", "", "1}"), second, (index, "", "", "2}")], TWO);
            check(&[first, second, (index, "x", "", "1}"), (index, "y", "", "2}")], TWO);
        }
    }

    #[test]
    fn indexes_tell_calls_apart_where_the_id_repeats() {
        check(&[(Some(1), "x", "f", TWO[0].1), (Some(i64::MAX), "x", "g", TWO[1].1)], TWO);
    }

    #[test]
    fn without_ids_a_name_after_whole_arguments_starts_a_call() {
        check(&[(Some(0), "", "f", TWO[0].1), (Some(0), "", "g", TWO[1].1)], TWO);
        check(&[(None, "", "f", ""), (None, "", "g", "")], &[("f", ""), ("g", "")]);
        check(&[(None, "", "f", r#"{"a":"\"}"#), (None, "", "f", r#""}"#)], &[("f", r#"{"a":"\"}"}"#)]);
    }

    #[test]
    fn a_name_may_repeat_or_come_late() {
        check(&[(Some(0), "x", "f", r#"{"a":"#), (Some(0), "", "f", "1}"), (Some(0), "", "f", "")], &TWO[..1]);
        check(&[(Some(0), "", "", r#"{"a":"#), (Some(0), "x", "f", "1}")], &TWO[..1]);
    }

    #[test]
    fn a_lone_signature_belongs_to_the_call_before() {
        let mut accumulator = Accumulator::default();
        accumulator.push(fragment((Some(0), "x", "f", "{}"))).unwrap();
        accumulator.push(CallFragment { index: Some(1), echo: Some("sig".into()), ..Default::default() }).unwrap();
        assert_eq!(accumulator.take().into_iter().map(|call| call.echo).collect::<Vec<_>>(), [Some("sig".into())]);
    }

    #[test]
    fn an_id_from_an_earlier_round_is_replaced() {
        let mut accumulator = Accumulator::default();
        let mut round = || {
            accumulator.push(fragment((Some(0), "call_0", "f", "{}"))).unwrap();
            accumulator.take().remove(0).id
        };
        assert_eq!((&*round(), round().len()), ("call_0", 9));
    }

    #[test]
    fn a_flood_of_calls_is_refused() {
        let mut accumulator = Accumulator::default();
        let refused = (0..100).position(|index| accumulator.push(fragment((Some(index), "", "f", ""))).is_err());
        assert_eq!(refused, Some(MAX_CALLS_PER_ROUND));
    }
}
