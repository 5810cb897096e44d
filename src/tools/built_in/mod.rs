//! The tools that need no server. They change nothing, so nobody is asked before they run.

mod calculate;
mod current_time;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Runner, Schema, Tool};
use crate::chat::ToolSpec;

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// Its arguments have passed its schema by the time `check` and `run` see them.
pub(super) trait BuiltIn: Send + Sync {
    fn spec(&self) -> ToolSpec;
    /// The tool's own rules, beyond its schema.
    fn check(&self, arguments: &Value) -> Result<(), String>;
    /// May block, but must give up at `deadline`.
    fn run(&self, arguments: &Value, deadline: Instant) -> Result<String, String>;
}

pub(super) fn all() -> Vec<Arc<Tool>> {
    let tools: [&'static dyn BuiltIn; _] = [&calculate::Calculate, &current_time::CurrentTime];
    let compile = |built_in: &'static dyn BuiltIn| {
        let spec = built_in.spec();
        let schema = Schema::trusted(spec.parameters.clone());
        Arc::new(Tool { spec, schema, runner: Runner::BuiltIn(built_in) })
    };
    tools.map(compile).into()
}

pub(super) async fn run(tool: &'static dyn BuiltIn, arguments: Value) -> Result<String, String> {
    let work = move || tool.run(&arguments, Instant::now() + TIME_LIMIT);
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err("The tool crashed on these arguments.".into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tools::Toolbox;

    async fn call(name: &str, arguments: &str) -> Result<String, String> {
        let call =
            Toolbox(super::all()).validate(name, arguments).await.map_err(|reason| format!("invalid: {reason}"))?;
        let outcome = call.run().await;
        if outcome.ok { Ok(outcome.text) } else { Err(outcome.text) }
    }

    async fn calculate(expression: &str) -> Result<String, String> {
        call("calculate", &json!({ "expression": expression }).to_string()).await
    }

    #[tokio::test]
    async fn each_stage_of_validation_names_what_is_wrong() {
        for (name, arguments, reason) in [
            ("search", "{}", "The tools are: calculate, current_time"),
            ("calculate", r#"{"expression":"1""#, "not valid JSON"),
            ("calculate", r#"{"expression":"1"}{}"#, "not valid JSON"),
            ("calculate", "", r#""expression" is a required property"#),
            ("calculate", r#"{"expression":1}"#, "/expression"),
            ("calculate", r#"{"expression":"1","x":2}"#, "'x'"),
            ("calculate", r#"{"expression":"(x: x x)(x: x x)"}"#, "':'"),
            ("current_time", r#"{"timezone":"Mars/Olympus"}"#, "Mars/Olympus"),
            ("current_time", r#"{"timezone":"../../etc/passwd"}"#, "not a time zone"),
        ] {
            let error = call(name, arguments).await.unwrap_err();
            assert!(error.starts_with("invalid") && error.contains(reason), "{arguments}: {error}");
        }
    }

    #[tokio::test]
    async fn the_calculator_is_exact() {
        for (expression, result) in [
            ("0.1 + 0.2", "0.3"),
            ("2^70", "1180591620717411303424"),
            ("7 / 2", "3.5"),
            ("sqrt(16) × 3", "12"),
            ("17 % 5", "2"),
            ("15% of 80", "12"),
            ("2 km to m", "2000 m"),
        ] {
            assert_eq!(calculate(expression).await.as_deref(), Ok(result), "{expression}");
        }
        assert!(calculate("1/0").await.unwrap_err().contains("division by zero"));
    }

    #[tokio::test]
    async fn the_calculator_gives_up_on_endless_work() {
        assert!(calculate("9^9^9").await.unwrap_err().contains("too long"));
        assert!(calculate("2^20000").await.unwrap_err().contains("too long"));
    }

    #[tokio::test]
    async fn the_deepest_expressions_fit_on_the_stack() {
        assert_eq!(calculate(&format!("{}1", "-".repeat(498))).await.as_deref(), Ok("1"));
        assert_eq!(calculate(&format!("{}1", "1^".repeat(249))).await.as_deref(), Ok("1"));
        assert_eq!(calculate(&format!("{}1", "(".repeat(499))).await.as_deref(), Ok("1"));
    }

    #[tokio::test]
    async fn the_time_is_given_in_the_zone_asked_for() {
        assert!(call("current_time", r#"{"timezone":"asia/seoul"}"#).await.unwrap().contains("+09:00 (Asia/Seoul)"));
        for arguments in ["", "{}", r#"{"timezone":""}"#] {
            assert!(call("current_time", arguments).await.unwrap().ends_with("+00:00 (UTC)"));
        }
    }
}
