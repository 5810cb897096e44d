//! Writes `docs/openapi.json` from the table of routes and the types that they exchange. Only tests build it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::account::{Issued, NewToken, PasswordChange};
use super::answers::Stopped;
use super::conversations::{DeleteQuery, ForkRequest, Whole};
use super::files::UploadQuery;
use super::profile::{Named, ProfileChange, WithShared};
use super::refusal::Refusal;
use super::sign_in::Proof;
use super::team::Invitation;
use super::usage::UsageQuery;
use crate::chat::api::{ApprovalRequest, RegenerateRequest, SendRequest};
use crate::chat::connecting::{Connected, ConnectionRequest, InstallRequest, Overview};
use crate::chat::history::{ChatChange, ConversationList, ImportReport, ListQuery, Preset, Share};
use crate::chat::team::{Allowance, Rules, Standing, Team, UsageRow};
use crate::chat::{Catalog, Cost, Event, FileInfo, ServerInfo, Summary, probe};
use crate::store::UserChange;

const WIDTH: usize = 120;

macro_rules! routes {
    ($(
        $(#[doc = $summary:literal])? $route:literal, $access:expr $(, $aim:literal)*
        $(=> $($step:ident $(::<$of:ty>)? ($($argument:expr)?)).+)?;
    )*) => {
        fn describe_routes(writer: &mut Writer) {
            $(writer $($(.$step $(::<$of>)? ($($argument)?))+)?.add($route, $access, concat!($($summary)?).trim());)*
        }
    };
}
include!("../../tests/server/routes/table.rs");

struct Writer {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
    paths: Value,
    /// These three are of the route that is added next.
    parameters: Vec<Value>,
    body: Option<Value>,
    replies: Value,
}

impl Writer {
    fn header(&mut self, name: &str) -> &mut Self {
        self.parameters.push(json!({ "name": name, "in": "header", "schema": { "type": "string" } }));
        self
    }

    fn query<T: JsonSchema>(&mut self) -> &mut Self {
        for (name, schema) in self.requests.root_schema_for::<T>().as_value()["properties"].as_object().unwrap() {
            self.parameters.push(json!({ "name": name, "in": "query", "schema": schema }));
        }
        self
    }

    fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.body = Some(json!({ "application/json": { "schema": self.requests.subschema_for::<T>() } }));
        self
    }

    fn takes_file(&mut self) -> &mut Self {
        self.body = Some(json!({ "application/octet-stream": {} }));
        self
    }

    fn status(&mut self, status: u16) -> &mut Self {
        let reason = axum::http::StatusCode::from_u16(status).unwrap().canonical_reason();
        self.replies[status.to_string()] = json!({ "description": reason });
        self
    }

    fn serves(&mut self, media_type: &str) -> &mut Self {
        self.status(200).replies["200"]["content"][media_type] = json!({});
        self
    }

    fn sends(&mut self, media_type: &str, schema: Value) -> &mut Self {
        self.status(200).replies["200"]["content"][media_type]["schema"] = schema;
        self
    }

    fn gives<T: JsonSchema>(&mut self) -> &mut Self {
        let schema = self.responses.subschema_for::<T>();
        self.sends("application/json", schema.into())
    }

    /// OpenAPI 3.1 has no word for a stream's items, so they are an array.
    fn streams(&mut self) -> &mut Self {
        let schema = self.responses.subschema_for::<Vec<Event>>();
        self.sends("text/event-stream", schema.into())
    }

    fn streams_ticks(&mut self) -> &mut Self {
        let data = self.responses.subschema_for::<probe::Tick>();
        let event = json!({ "properties": { "event": { "enum": [probe::TICK, probe::END] }, "data": data } });
        self.sends("text/event-stream", json!({ "type": "array", "items": event }))
    }

    fn add(&mut self, route: &str, access: Access, summary: &str) {
        let (method, path) = route.split_once(' ').unwrap();
        let mut operation = match summary {
            "" if !path.starts_with("/api/") => return,
            "" => {
                self.replies["2XX"] = json!({ "description": "It serves the page, and changes with it." });
                json!({ "x-internal": true })
            }
            _ => json!({ "summary": summary }),
        };
        let roles = |role| json!([{ "token": [role] }]);
        match access {
            Open => operation["security"] = json!([]),
            Member(_) => {}
            Admin => operation["security"] = roles("admin"),
            Owner => operation["security"] = roles("owner"),
        }
        let names = path.split('/').filter_map(|segment| segment.strip_circumfix('{', '}'));
        let parameter = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        if path.contains('{') {
            self.paths[path]["parameters"] = names.map(parameter).collect();
        }
        if !self.parameters.is_empty() {
            operation["parameters"] = std::mem::take(&mut self.parameters).into();
        }
        if let Some(content) = self.body.take() {
            operation["requestBody"] = json!({ "required": true, "content": content });
        }
        if self.replies.is_null() {
            self.status(204);
        }
        operation["responses"] = self.replies.take();
        operation["responses"]["default"] = json!({ "$ref": "#/components/responses/Refusal" });
        let earlier = std::mem::replace(&mut self.paths[path][method.to_lowercase()], operation);
        assert!(earlier.is_null(), "{route} has two rows");
    }
}

fn document() -> Value {
    // Formats such as `uint64` are unknown to JSON Schema.
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .with_transform(RecursiveTransform(|schema: &mut Schema| drop(schema.remove("format"))));
    let (requests, responses) = (settings.clone().for_deserialize().into(), settings.for_serialize().into());
    let (paths, parameters, body, replies) = Default::default();
    let mut writer = Writer { requests, responses, paths, parameters, body, replies };
    describe_routes(&mut writer);

    let refusal = json!({ "application/json": { "schema": writer.responses.subschema_for::<Refusal>() } });
    let mut schemas = writer.responses.take_definitions(true);
    // A type that goes both ways gets the request's schema, in which more may be left out.
    schemas.extend(writer.requests.take_definitions(true));
    schemas.sort_keys();
    writer.paths.as_object_mut().unwrap().sort_keys();
    json!({
        "openapi": "3.1.1",
        "info": {
            "title": "Brooklet",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Generated from the code. api.md explains streams, errors and limits.",
        },
        "security": [{ "token": [] }],
        "paths": writer.paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "responses": { "Refusal": { "description": "A 4xx or 503. Nothing was stored.", "content": refusal } },
            "schemas": schemas,
        },
    })
}

/// What fits on a line stays on one, which keeps the file short. `used` is what the line has already.
fn lay_out(value: &Value, indent: &str, used: usize) -> String {
    let (flat, inner) = (value.to_string(), format!("{indent} "));
    let line = |label: String, value| format!("{label}{}", lay_out(value, &inner, label.len()));
    let (lines, open, close): (Vec<_>, _, _) = match value {
        _ if used + flat.len() < WIDTH => return flat,
        Value::Array(items) => (items.iter().map(|item| line(inner.clone(), item)).collect(), '[', ']'),
        Value::Object(fields) => {
            (fields.iter().map(|(name, field)| line(format!("{inner}{}: ", json!(name)), field)).collect(), '{', '}')
        }
        _ => return flat,
    };
    format!("{open}\n{}\n{indent}{close}", lines.join(",\n"))
}

#[test]
fn the_document_is_fresh() {
    crate::generated::keep_fresh("docs/openapi.json", |_| lay_out(&document(), "", 0) + "\n");
}
