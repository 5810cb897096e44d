//! Real providers' responses, from a folder beside the project. The expected values were worked out apart from it.

use std::{fs, path::Path};

use brooklet::chat::Code::{self, *};
use brooklet::providers::http_failure;
use brooklet::providers::openai_chat::Dialect;

use crate::harness::decode_at_any_split;

/// File; bytes of text and of reasoning; finish reason; input and output tokens; tool calls.
type Stream = (&'static str, (usize, usize), &'static str, (u64, u64), &'static [&'static str]);

const LABELS: &[&str] = &["lookup_harbor_label {}", "lookup_orchard_label {}"];
const COLOURS: &[&str] = &[r#"alpha {"value": "red"}"#, r#"beta {"value": "blue"}"#];
const WEATHER: &[&str] = &[r#"weather {"location": "San Francisco"}"#];

#[rustfmt::skip]
const STREAMS: &[Stream] = &[
    ("azure-text.jsonl", (19, 0), "stop", (15, 78), &[]),
    ("claude-compat-tool-index-1.sse", (11, 0), "tool_calls", (0, 0), &[r#"read_file {"path": "a.txt"}"#]),
    ("deepseek-reasoning-parallel-tools.sse", (0, 146), "tool_calls", (492, 108), &[r#"get_weather {"city": "Tokyo"}"#, r#"get_air_quality {"city": "Tokyo"}"#]),
    ("deepseek-second-tool-truncated.sse", (0, 0), "length", (434, 56), &[r#"page_oncall {"team": "platform"}"#, r#"file_report {"summary": "#]),
    ("gpustack-error-field-tail.sse", (65, 0), "", (0, 0), &[]),
    ("gpustack-no-done.sse", (10, 674), "stop", (15, 171), &[]),
    ("groq-error-event.sse", (0, 412), "", (0, 0), &[]),
    ("groq-inline-think.sse", (2053, 1978), "stop", (21, 988), &[]),
    ("groq-tool-whole.jsonl", (0, 0), "tool_calls", (210, 15), &["weather {}"]),
    ("llamacpp-parallel-tools.sse", (0, 0), "tool_calls", (286, 42), LABELS),
    ("llamacpp-reasoning.sse", (10, 451), "stop", (18, 128), &[]),
    ("llamacpp-tool-truncated.sse", (0, 0), "length", (165, 20), &[r#"record {"note": "The"#]),
    ("mistral-parallel-one-chunk.sse", (0, 0), "tool_calls", (160, 19), COLOURS),
    ("mistral-thinking-content-array.sse", (3, 174), "stop", (31, 66), &[]),
    ("mistral-tool-blank-name.jsonl", (0, 0), "tool_calls", (171, 14), &[r#"webSearchTool {"query": "current Berlin weather"}"#]),
    ("mistral-tool-no-index.jsonl", (0, 0), "tool_calls", (124, 22), WEATHER),
    ("ollama-cloud-reasoning-tool.sse", (0, 81), "tool_calls", (169, 55), &[r#"weather {"latitude":"52.5200","longitude":"13.4050"}"#]),
    ("openai-parallel-tools.sse", (0, 0), "tool_calls", (157, 45), LABELS),
    ("openai-text-then-moderation.sse", (6, 0), "stop", (13, 11), &[]),
    ("openrouter-error-after-finish.sse", (0, 42), "length", (43, 10), &[]),
    ("openrouter-reasoning-parallel-tools.sse", (0, 379), "tool_calls", (695, 191), COLOURS),
    ("perplexity-usage-every-chunk.jsonl", (22, 0), "stop", (11, 434), &[]),
    ("qwen-tool-blank-id.jsonl", (0, 0), "tool_calls", (295, 22), WEATHER),
    ("snowflake-no-finish-reason.sse", (1, 0), "", (22, 5), &[]),
];

const REFUSALS: &[(&str, u16, Code)] = &[
    ("deepseek-context-overflow.http400.json", 400, ContextTooLong),
    ("llamacpp-context-overflow.http400.json", 400, ContextTooLong),
    ("mistral-bad-key.http401.json", 401, AuthFailed),
];

#[test]
fn every_recording_decodes_to_the_right_result_however_it_is_split() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings/openai-chat");
    let Ok(files) = fs::read_dir(&folder) else { return eprintln!("skipped: there is no {}", folder.display()) };
    assert_eq!(files.count(), STREAMS.len() + REFUSALS.len(), "a recording has no expectation");

    for &(name, bytes, finish_reason, usage, calls) in STREAMS {
        let mut body = fs::read_to_string(folder.join(name)).unwrap();
        if name.ends_with(".jsonl") {
            body = body.lines().chain(["[DONE]"]).map(|line| format!("data: {line}\n\n")).collect();
        }
        let decoded = decode_at_any_split(body.as_bytes(), Dialect::Standard);
        assert_eq!((decoded.text.len(), decoded.reasoning.len()), bytes, "{name}");
        assert_eq!(decoded.finish_reason.unwrap_or_default(), finish_reason, "{name}");
        assert_eq!(decoded.cut_short, finish_reason == "length", "{name}");
        assert_eq!(decoded.usage.unwrap_or_default(), usage, "{name}");
        assert_eq!(decoded.calls, calls, "{name}");
        assert_eq!(decoded.error.is_some(), name.contains("error"), "{name}");
    }
    for &(name, status, code) in REFUSALS {
        assert_eq!(http_failure(status, &fs::read(folder.join(name)).unwrap()).code, code, "{name}");
    }
}
