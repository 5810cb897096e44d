//! `calculate {expression}`: exact arithmetic and unit conversion, by fend.

use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use super::BuiltIn;
use crate::chat::ToolSpec;

const MAX_EXPRESSION_CHARS: usize = 500;
const MAX_RESULT_BYTES: usize = 4096;
/// Leaves out fend's functions and variables: one can recurse until the stack overflows, which ends the process.
const SYMBOLS: &str = " +-*/^%!().,_°×÷−π";
/// fend's parser descends through some twenty calls for each bracket.
const STACK_BYTES: usize = 64 << 20;

pub struct Calculate;

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() >= self.0
    }
}

fn expression(arguments: &Value) -> &str {
    arguments["expression"].as_str().unwrap_or_default()
}

impl BuiltIn for Calculate {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "calculate".into(),
            description: "Evaluates an arithmetic expression exactly, and converts units. \
                Examples: (12.5 * 4) / 3, 2^64, sqrt(2), ln(10), sin(30 degrees), 15% of 80, 5 miles to km."
                .into(),
            parameters: json!({
                "type": "object",
                "properties": { "expression": { "type": "string", "maxLength": MAX_EXPRESSION_CHARS } },
                "required": ["expression"],
                "additionalProperties": false,
            }),
        }
    }

    fn check(&self, arguments: &Value) -> Result<(), String> {
        let expression = expression(arguments);
        if expression.trim().is_empty() {
            return Err("The expression is empty. Give one such as 2 + 2.".into());
        }
        match expression.chars().find(|&c| !c.is_ascii_alphanumeric() && !SYMBOLS.contains(c)) {
            Some(c) => Err(format!("The expression holds {c:?}. Use numbers, names and + - * / ^ % ! ( ) only.")),
            None => Ok(()),
        }
    }

    fn run(&self, arguments: &Value, deadline: Instant) -> Result<String, String> {
        let evaluate = || {
            fend_core::evaluate_with_interrupt(
                expression(arguments),
                &mut fend_core::Context::new(),
                &Deadline(deadline),
            )
        };
        let result = thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, evaluate).ok()?;
            worker.join().ok()
        });
        match result.ok_or("The calculator failed on this expression.")? {
            Ok(result) if result.get_main_result().len() <= MAX_RESULT_BYTES => Ok(result.get_main_result().into()),
            Ok(_) => Err("The result is too long to show. Use smaller numbers.".into()),
            Err(_) if Instant::now() >= deadline => Err("The calculation took too long. Use smaller numbers.".into()),
            Err(reason) => Err(format!("The expression has no value: {reason}.")),
        }
    }
}
