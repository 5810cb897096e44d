//! `current_time {timezone?}`: the date and time in an IANA zone.

use std::time::Instant;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::BuiltIn;
use crate::chat::ToolSpec;

pub struct CurrentTime;

fn zone(arguments: &Value) -> Result<TimeZone, String> {
    match arguments["timezone"].as_str() {
        None | Some("") => Ok(TimeZone::UTC),
        Some(name) => {
            TimeZone::get(name).map_err(|_| format!("{name:?} is not a time zone. Use an IANA name like Asia/Seoul."))
        }
    }
}

impl BuiltIn for CurrentTime {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "current_time".into(),
            description: "Gives the current date and time, in UTC unless a time zone is named.".into(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "timezone": { "type": "string", "maxLength": 64, "description": "An IANA name, such as Asia/Seoul." },
                },
                "additionalProperties": false,
            }),
        }
    }

    fn check(&self, arguments: &Value) -> Result<(), String> {
        zone(arguments).map(drop)
    }

    fn run(&self, arguments: &Value, _deadline: Instant) -> Result<String, String> {
        Ok(Timestamp::now().to_zoned_datetime(zone(arguments)?).strftime("%A, %Y-%m-%dT%H:%M:%S%:z (%:Q)").to_string())
    }
}
