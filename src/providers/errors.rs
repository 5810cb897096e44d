//! Sorts providers' many error shapes into our codes.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::chat::{Code, Failure};

/// In the type or code of an error that comes with no status, and would come again.
const REQUEST_FAULTS: [&str; 6] = ["invalid_", "permission_error", "not_found", "policy", "image", "data_residency"];

/// For a response whose status is not a success.
pub fn http_failure(status: u16, headers: &HeaderMap, body: &[u8]) -> Failure {
    // A gateway's HTML page says no more than its status does.
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    // Gemini's compatible endpoint wraps its error in a list.
    let mut failure = classify(Some(status.into()), body.get(0).unwrap_or(&body));
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    failure.retryable = header("x-should-retry").and_then(|verdict| verdict.parse().ok()).unwrap_or(failure.retryable);

    let until = |date| time_until(DateTimeParser::new().parse_timestamp(date).ok()?);
    // Azure has sent 0 ms beside 1 s, so the longer counts. A wait of none would spend every retry at once.
    let waits = [
        header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000),
        header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))),
        failure.retry_after,
    ];
    Failure { retry_after: waits.into_iter().flatten().max().filter(|wait| !wait.is_zero()), ..failure }
}

fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

fn time_until(moment: Timestamp) -> Option<Duration> {
    moment.duration_since(Timestamp::now()).try_into().ok()
}

/// For an error inside a stream, where `body` is the chunk that holds it.
pub fn stream_failure(body: &Value) -> Failure {
    let error = body.get("error").unwrap_or(body);
    let mut labels = [&error["type"], &error["code"]].into_iter().filter_map(Value::as_str);
    let is_request_fault = labels.any(|label| REQUEST_FAULTS.iter().any(|word| label.contains(word)));
    // LiteLLM writes the status as text. Other servers have numbers of their own here.
    let status = |field: &str| {
        let number = error[field].as_u64().or_else(|| error[field].as_str()?.parse().ok());
        number.filter(|number| (400..600).contains(number))
    };
    classify(status("code").or(status("status_code")).or(is_request_fault.then_some(400)), body)
}

fn classify(status: Option<u64>, body: &Value) -> Failure {
    let said = quote(body);
    let error = body.get("error").unwrap_or(body);
    let labels = [&error["code"], &error["type"], &error["metadata"]["error_type"], &error["details"]["error_code"]];
    let labels = labels.map(Value::as_str);
    let clues = format!("{} {said}", labels.into_iter().flatten().collect::<Vec<_>>().join(" ")).to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| clues.contains(word));
    let overflows = mentions(&["context", "prompt", "input"])
        && mentions(&["exceed", "too long", "too_long", "too large", "maximum", "context length"])
        // Go's word for a timeout is "context deadline exceeded".
        && !mentions(&["deadline"]);
    // Groq and OpenAI call it a rate limit when one request is larger than a minute's allowance. No wait helps.
    let is_too_large = status == Some(413) || mentions(&["request too large"]);

    let (code, advice) = match status {
        // Providers echo part of a bad key, so they are not quoted. Gemini and xAI refuse it with a 400.
        _ if status == Some(401)
            || mentions(&["api key", "api_key", "api-key"]) && !matches!(status, Some(402 | 429)) =>
        {
            return Failure::new(Code::AuthFailed, "The API key is missing or was not accepted.");
        }
        _ if status == Some(402)
            || mentions(&["insufficient_quota", "spend_limit", "billing_error", "credit balance"]) =>
        {
            (Code::QuotaExceeded, "The account is out of credit. Top it up, or raise its spending limit.")
        }
        _ if !is_too_large && (status == Some(429) || mentions(&["rate_limit"])) => {
            (Code::RateLimited, "The rate limit was reached. Wait a little, then try again.")
        }
        _ if is_too_large || overflows => {
            (Code::ContextTooLong, "This chat is too long for the model. Start a new chat, or pick a larger model.")
        }
        Some(400..500) => (Code::ProviderError, "The request was refused."),
        _ => (Code::ProviderError, "The provider failed. Try again."),
    };
    let status_note = status.map(|status| format!("HTTP {status}"));
    let details: Vec<_> = status_note.into_iter().chain((!said.is_empty()).then_some(said)).collect();
    let message = if details.is_empty() { advice.into() } else { format!("{advice} ({})", details.join(": ")) };
    let mut failure = Failure::new(code, message);
    failure.retryable |= code == Code::ProviderError && matches!(status, None | Some(408 | 409 | 500..));
    failure.retry_after = error["details"].as_array().into_iter().flatten().filter_map(gemini_wait).max();
    failure
}

/// Gemini's wait is among an error's details.
fn gemini_wait(detail: &Value) -> Option<Duration> {
    let is_daily = |violation: &Value| violation["quotaId"].as_str().is_some_and(|id| id.contains("PerDay"));
    // It names a wait of seconds also for a day's quota, which returns at midnight in California.
    if detail["violations"].as_array().is_some_and(|violations| violations.iter().any(is_daily)) {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::get("America/Los_Angeles").ok()?);
        return time_until(now.end_of_day().ok()?.timestamp());
    }
    // It rounds down: "48s" stands for up to 49.
    let delay = detail["retryDelay"].as_str()?.strip_suffix('s')?;
    delay.parse().map_or_else(|_| seconds(delay), |whole: u32| Some(Duration::from_secs(u64::from(whole) + 1)))
}

/// The provider's own words. Only message fields are read: others, like Groq's `failed_generation`, hold model output.
fn quote(body: &Value) -> String {
    let text = |value: &Value| match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        structured => Some(structured.to_string()),
    };
    let error = &body["error"];
    let message = text(&error["message"])
        .or(error.as_str().map(Into::into))
        .or_else(|| text(&body["message"]))
        .or_else(|| text(&body["detail"]));
    // OpenRouter's message may be only "Provider returned error".
    let cause = text(&error["metadata"]["raw"]);
    message.into_iter().chain(cause).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use Code::*;

    #[test]
    fn every_shape_of_error_gets_its_code_and_the_providers_words() {
        for (status, body, code, retryable, words) in [
            (401, r#"{"error":{"message":"Wrong: sk-ab***yz"}}"#, AuthFailed, false, "not accepted."),
            (401, r#"{"detail":"no"}"#, AuthFailed, false, "not accepted."),
            (400, r#"{"error":"Incorrect API key provided: xa***yz"}"#, AuthFailed, false, "not accepted."),
            (402, r#"{"error":{"message":"Empty","code":402}}"#, QuotaExceeded, false, "Empty)"),
            (429, r#"{"error":{"message":"Pay","type":"insufficient_quota"}}"#, QuotaExceeded, false, "Pay)"),
            (429, r#"{"error":{"message":"input tokens exceeded"}}"#, RateLimited, true, "exceeded)"),
            (
                429,
                r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#,
                QuotaExceeded,
                false,
                "429)",
            ),
            (529, r#"{"error":{"type":"overloaded_error","message":"Busy"}}"#, ProviderError, true, "Busy)"),
            (429, "", RateLimited, true, "(HTTP 429)"),
            (400, r#"{"error":{"message":"No","code":"context_length_exceeded"}}"#, ContextTooLong, false, "No)"),
            (400, r#"{"error":{"message":"No","type":"exceed_context_size_error"}}"#, ContextTooLong, false, "No)"),
            (400, r#"{"error":"prompt too long"}"#, ContextTooLong, false, "too long)"),
            (413, r#"{"error":{"message":"Cut it","code":"rate_limit_exceeded"}}"#, ContextTooLong, false, "Cut it)"),
            (429, r#"{"error":{"message":"Request too large for m"}}"#, ContextTooLong, false, "for m)"),
            (500, r#"{"error":"context deadline exceeded"}"#, ProviderError, true, "exceeded)"),
            (413, "<html>", ContextTooLong, false, "(HTTP 413)"),
            (422, r#"{"object":"error","message":{"detail":"extra"}}"#, ProviderError, false, r#""extra"})"#),
            (400, r#"{"error":{"message":"Bad","metadata":{"raw":"why"}}}"#, ProviderError, false, "Bad: why)"),
            (502, "<html>Bad gateway</html>", ProviderError, true, "(HTTP 502)"),
            (500, "[1]", ProviderError, true, "(HTTP 500)"),
        ] {
            let failure = http_failure(status, &HeaderMap::new(), body.as_bytes());
            assert_eq!((failure.code, failure.retryable), (code, retryable), "{body}");
            assert!(failure.message.ends_with(words), "{body}: {failure}");
        }
    }

    #[test]
    fn the_wait_is_read_from_wherever_it_is_given() {
        let wait_ms = |headers: &[(&'static str, &str)], body: &str| {
            let headers =
                headers.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            http_failure(429, &headers, body.as_bytes()).retry_after.map(|wait| wait.as_millis())
        };
        assert_eq!(wait_ms(&[("retry-after", "1"), ("retry-after-ms", "0")], ""), Some(1000));
        assert_eq!(wait_ms(&[("retry-after-ms", "250")], ""), Some(250));
        assert_eq!(wait_ms(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")], ""), None);
        assert!(wait_ms(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")], "") > Some(1 << 30));
        assert_eq!(wait_ms(&[], r#"[{"error":{"details":[{},{"retryDelay":"1.5s"}]}}]"#), Some(1500));
        for (delay, expected) in [("48s", 49_000), ("0s", 1000)] {
            let body = json!({ "error": { "details": [{ "retryDelay": delay }] } });
            assert_eq!(wait_ms(&[], &body.to_string()), Some(expected));
        }
        for nonsense in ["0", "-1", "NaN", "1e99", "soon"] {
            assert_eq!(wait_ms(&[("retry-after", nonsense)], ""), None);
        }
    }

    #[test]
    fn a_days_quota_at_gemini_returns_at_midnight_in_california() {
        let wait = |quota: &str| {
            let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "0.001s" }]);
            stream_failure(&json!({ "error": { "code": 429, "details": details } })).retry_after.unwrap()
        };
        assert_eq!(wait("RequestsPerMinute"), Duration::from_millis(1));
        let then = Timestamp::now() + wait("RequestsPerDayPerProject") + Duration::from_secs(30);
        let then = then.to_zoned_datetime(TimeZone::get("America/Los_Angeles").unwrap());
        assert_eq!((then.hour(), then.minute()), (0, 0));
    }

    #[test]
    fn an_error_in_a_stream_is_retried_only_if_it_may_pass() {
        for (code, expected, retryable) in [
            ("server_error", ProviderError, true),
            ("503", ProviderError, true),
            ("1234", ProviderError, true),
            ("429", RateLimited, true),
            ("400", ProviderError, false),
            ("401", AuthFailed, false),
            ("invalid_prompt", ProviderError, false),
            ("bio_policy", ProviderError, false),
            ("misalignment_policy_violation", ProviderError, false),
            ("image_parse_error", ProviderError, false),
            ("data_residency_mismatch", ProviderError, false),
            ("not_found_error", ProviderError, false),
        ] {
            let failure = stream_failure(&json!({ "error": { "code": code, "message": "No" } }));
            assert_eq!((failure.code, failure.retryable), (expected, retryable), "{code}");
        }
    }
}
