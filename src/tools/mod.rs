//! Tools that a model may call. A call is collected whole, validated once, and only then run.

mod accumulator;
mod calculate;
mod current_time;
mod schema;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use accumulator::Accumulator;
use schema::Schema;

use crate::chat::{Code, Failure, ToolSpec};

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// A built-in tool. Its arguments have passed its schema by the time `check` and `run` see them.
trait BuiltIn: Send + Sync {
    fn spec(&self) -> ToolSpec;
    /// The tool's own rules, beyond its schema.
    fn check(&self, arguments: &Value) -> Result<(), String>;
    /// May block, but must give up at `deadline`.
    fn run(&self, arguments: &Value, deadline: Instant) -> Result<String, String>;
}

struct Tool {
    spec: ToolSpec,
    schema: Schema,
    built_in: Box<dyn BuiltIn>,
}

/// A set of tools: all that there are, or those offered for one answer.
#[derive(Clone)]
pub struct Toolbox(Vec<Arc<Tool>>);

/// A call that has passed validation. There is no other way to run a tool.
pub struct ValidCall {
    tool: Arc<Tool>,
    pub arguments: Value,
}

impl Toolbox {
    pub fn built_in() -> Self {
        let tools: [Box<dyn BuiltIn>; _] = [Box::new(calculate::Calculate), Box::new(current_time::CurrentTime)];
        let compile = |built_in: Box<dyn BuiltIn>| {
            let spec = built_in.spec();
            let schema = Schema::compile(&spec.parameters).expect("a built-in tool's schema is valid");
            Arc::new(Tool { spec, schema, built_in })
        };
        Self(tools.map(compile).into())
    }

    pub fn select(&self, names: &[String]) -> Result<Self, Failure> {
        for name in names {
            self.find(name).map_err(|reason| Failure::new(Code::BadRequest, reason))?;
        }
        Ok(Self(self.0.iter().filter(|tool| names.contains(&tool.spec.name)).cloned().collect()))
    }

    pub fn specs(&self) -> Vec<&ToolSpec> {
        self.0.iter().map(|tool| &tool.spec).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|tool| tool.spec.name.clone()).collect()
    }

    /// Checks JSON syntax, then the schema, then the tool's own rules. The error is for user and model alike.
    pub fn validate(&self, name: &str, arguments: &str) -> Result<ValidCall, String> {
        let tool = self.find(name)?;
        // Some providers send nothing at all for a call without arguments.
        let arguments = tool.schema.parse(if arguments.trim().is_empty() { "{}" } else { arguments })?;
        tool.built_in.check(&arguments)?;
        Ok(ValidCall { tool: tool.clone(), arguments })
    }

    fn find(&self, name: &str) -> Result<&Arc<Tool>, String> {
        self.0.iter().find(|tool| tool.spec.name == name).ok_or_else(|| match &*self.names() {
            [] => format!("There is no tool named {name:?}. No tools are switched on."),
            names => format!("There is no tool named {name:?}. The tools are: {}.", names.join(", ")),
        })
    }
}

impl ValidCall {
    pub async fn run(self) -> Result<String, String> {
        let work = move || self.tool.built_in.run(&self.arguments, Instant::now() + TIME_LIMIT);
        tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err("The tool crashed on these arguments.".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    async fn call(name: &str, arguments: &str) -> Result<String, String> {
        Toolbox::built_in().validate(name, arguments).map_err(|reason| format!("invalid: {reason}"))?.run().await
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
