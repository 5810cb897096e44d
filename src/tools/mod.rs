//! Tools that a model may call. A call is collected whole, validated once, and only then run.

mod accumulator;
mod built_in;
pub mod mcp;
mod schema;

use std::sync::Arc;

use serde_json::Value;

pub use accumulator::Accumulator;
pub(crate) use schema::JOB;
pub use schema::{Schema, Validator, is_too_deep};

use crate::chat::{Code, Failure, Source, ToolSpec};

struct Tool {
    spec: ToolSpec,
    schema: Schema,
    runner: Runner,
}

enum Runner {
    BuiltIn(&'static dyn built_in::BuiltIn),
    Mcp(mcp::Caller),
}

/// All that there are.
pub struct Tools {
    built_in: Toolbox,
    pub servers: mcp::Servers,
    pub validator: Validator,
}

/// Those offered for one answer. They stay the same through its rounds.
#[derive(Clone)]
pub struct Toolbox(Vec<Arc<Tool>>);

/// A call that has passed validation. There is no other way to run a tool.
pub struct ValidCall {
    tool: Arc<Tool>,
    pub arguments: Value,
}

/// What a call came to.
#[derive(Default)]
pub struct Outcome {
    pub ok: bool,
    pub text: String,
    /// As the tool sent them, unchecked.
    pub images: Vec<Vec<u8>>,
    pub sources: Vec<Source>,
}

impl Tools {
    pub fn start(settings: &mcp::Settings, validator: Validator) -> Self {
        Self { built_in: Toolbox(built_in::all()), servers: mcp::Servers::start(settings, &validator), validator }
    }

    pub fn built_in_names(&self) -> Vec<String> {
        self.built_in.names()
    }

    /// A name with a server's prefix counts even while the server lacks the tool.
    pub fn knows(&self, name: &str) -> bool {
        self.built_in.find(name).is_ok() || self.servers.server_of(name).is_some()
    }

    /// Also names the servers that cannot offer what is wanted of them. It never waits for one.
    pub fn select(&self, names: &[String]) -> Result<(Toolbox, Vec<String>), Failure> {
        if let Some(name) = names.iter().find(|name| !self.knows(name)) {
            let known = [self.built_in_names(), self.servers.wildcards()].concat().join(", ");
            return Err(Failure::new(
                Code::BadRequest,
                format!("There is no tool named {name:?}. The tools are: {known}."),
            ));
        }
        let (served, missing) = self.servers.select(names);
        let built_in = self.built_in.0.iter().filter(|tool| names.contains(&tool.spec.name)).cloned();
        Ok((Toolbox(built_in.chain(served).collect()), missing))
    }
}

impl Toolbox {
    pub fn specs(&self) -> Vec<&ToolSpec> {
        self.0.iter().map(|tool| &tool.spec).collect()
    }

    /// Checks JSON syntax, then the schema, then the tool's own rules. The error is for user and model alike.
    pub async fn validate(&self, name: &str, arguments: &str) -> Result<ValidCall, String> {
        let tool = self.find(name)?;
        // Some providers send nothing at all for a call without arguments.
        let arguments = tool.schema.parse(if arguments.trim().is_empty() { "{}" } else { arguments }).await;
        let arguments = arguments.map_err(|problem| format!("The arguments are {problem}"))?;
        match tool.runner {
            _ if !arguments.is_object() => return Err("The arguments are not a JSON object.".into()),
            Runner::BuiltIn(built_in) => built_in.check(&arguments)?,
            Runner::Mcp(_) => {}
        }
        Ok(ValidCall { tool: tool.clone(), arguments })
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|tool| tool.spec.name.clone()).collect()
    }

    fn find(&self, name: &str) -> Result<&Arc<Tool>, String> {
        self.0.iter().find(|tool| tool.spec.name == name).ok_or_else(|| match &*self.names() {
            [] => format!("There is no tool named {name:?}. No tools are switched on."),
            names => format!("There is no tool named {name:?}. The tools are: {}.", names.join(", ")),
        })
    }
}

impl ValidCall {
    /// Whether it may change something outside Brooklet. What a server says of its own tools is not trusted.
    pub fn has_effects(&self) -> bool {
        matches!(self.tool.runner, Runner::Mcp(_))
    }

    /// Unless the user has allowed the tool for good.
    pub fn needs_approval(&self) -> bool {
        matches!(&self.tool.runner, Runner::Mcp(caller) if !caller.is_preapproved())
    }

    /// Dropping this cancels an MCP call at its server.
    pub async fn run(self) -> Outcome {
        let result = match &self.tool.runner {
            Runner::BuiltIn(tool) => {
                built_in::run(*tool, self.arguments).await.map(|text| Outcome { ok: true, text, ..Outcome::default() })
            }
            Runner::Mcp(caller) => caller.call(self.arguments).await,
        };
        result.unwrap_or_else(|text| Outcome { text, ..Outcome::default() })
    }
}
