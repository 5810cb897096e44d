//! The built-in engine, on a tiny model with random weights. `end2end/` runs a real one.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::{Device, Tensor};
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{App, NO_PROVIDER, refusal, until};

const WIDTH: usize = 32;
const CONTEXT: usize = 2000;
const CONTROLS: [&str; 2] = ["<turn>", "<end>"];
const SIGNS: &str = "abcdefghijklmnopqrstuvwxyz<>";

/// Each sign is a token. It never writes a control token, so its answers run to their limit.
fn write_model(folder: &Path) {
    let tokens: Vec<_> = CONTROLS.map(String::from).into_iter().chain(SIGNS.chars().map(String::from)).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |rows: usize, blank_rows: usize| {
        let numbers = (0..rows * WIDTH).map(|index| if index < blank_rows * WIDTH { 0.0 } else { rng.f32() - 0.5 });
        Tensor::from_iter(numbers, &Device::Cpu).unwrap().reshape((rows, WIDTH)).unwrap()
    };
    let ones = Tensor::new(&[1f32; WIDTH], &Device::Cpu).unwrap();
    let mut weights = HashMap::from([
        ("model.embed_tokens.weight".to_owned(), random(tokens.len(), 0)),
        ("lm_head.weight".into(), random(tokens.len(), CONTROLS.len())),
        ("model.norm.weight".into(), ones.clone()),
    ]);
    for layer in 0..2 {
        let mut put = |name: &str, tensor| weights.insert(format!("model.layers.{layer}.{name}.weight"), tensor);
        for name in ["self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"] {
            put(&format!("{name}_proj"), random(if name.ends_with(['k', 'v']) { WIDTH / 2 } else { WIDTH }, 0));
        }
        put("input_layernorm", ones.clone());
        put("post_attention_layernorm", ones.clone());
    }
    fs::create_dir_all(folder).unwrap();
    candle_core::safetensors::save(&weights, folder.join("model.safetensors")).unwrap();

    let control = |id: usize| {
        json!({ "id": id, "content": CONTROLS[id], "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false })
    };
    let vocab: HashMap<_, _> = tokens.iter().zip(0..).collect();
    let template = "{% for m in messages %}<turn>{{ m.role[0] }}{{ m.content.strip() }}<end>{% endfor %}<turn>a";
    for (name, content) in [
        (
            "config.json",
            json!({ "model_type": "llama", "hidden_size": WIDTH, "num_hidden_layers": 2,
            "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": CONTEXT }),
        ),
        (
            "tokenizer.json",
            json!({ "added_tokens": [control(0), control(1)], "decoder": { "type": "Fuse" },
            "model": { "type": "BPE", "vocab": vocab, "merges": [] } }),
        ),
        ("tokenizer_config.json", json!({ "chat_template": template, "eos_token": "<end>" })),
    ] {
        fs::write(folder.join(name), format!("\u{feff}{content:#}\n").replace('\n', "\r\n")).unwrap();
    }
}

/// Gives the reason if it fails.
async fn install(app: &App, source: &str) -> Option<String> {
    app.post("/api/builtin/installation", json!({ "source": source })).await.error_for_status().unwrap();
    let job = async || app.json("/api/connections").await["builtin"]["job"].clone();
    until(async || matches!(job().await, job if job.is_null() || job["error"].is_object())).await;
    job().await["error"]["message"].as_str().map(Into::into)
}

async fn app_with_model(settings: &[(&str, &str)]) -> App {
    let app = App::with(&[NO_PROVIDER, settings].concat(), |_| {}).await;
    let folder = app.data.path().join("My Model");
    write_model(&folder);
    assert_eq!(install(&app, &format!("\"{}\" ", folder.display())).await, None);
    app
}

fn greedy(message: &str, max_tokens: usize) -> Value {
    json!({ "message": message, "options": { "temperature": 0, "max_tokens": max_tokens } })
}

fn counts(done: &Value) -> [u64; 3] {
    ["input_tokens", "cache_read_tokens", "output_tokens"].map(|field| done["usage"][field].as_u64().unwrap_or(0))
}

#[tokio::test]
async fn a_second_turn_reads_only_what_is_new_and_answers_as_a_fresh_model_would() {
    let app = app_with_model(&[]).await;
    // Long enough for several batches, and for the cache to grow.
    let mut first = app.send(greedy(&SIGNS[..25].repeat(20), 12)).await;
    let done = first.rest().await;
    assert_eq!((counts(&done), &done["model"], &done["cost_usd"]), ([505, 0, 12], &json!("my-model"), &json!(0.0)));
    assert_eq!(first.all("notice"), [json!({ "type": "loading" }), json!({ "type": "reading", "tokens": 505 })]);

    let mut request = greedy("more", 12);
    request["conversation_id"] = first.start["conversation_id"].clone();
    let mut second = app.send(request).await;
    // The last token that it wrote has never been read.
    assert_eq!(counts(&second.rest().await), [527, 516, 12]);
    let (start, text) = (second.start.clone(), second.text());
    drop((first, second));

    let app = app.restart(NO_PROVIDER).await;
    let mut fresh = app.regenerate(&start, json!({})).await;
    assert_eq!(counts(&fresh.rest().await)[1], 0);
    assert_eq!(fresh.text(), text);
}

#[tokio::test]
async fn a_budget_does_not_raise_the_usual_length_limit() {
    let app = App::with(NO_PROVIDER, |_| {}).await;
    let (folder, config) = (app.data.path().join("long"), app.data.path().join("long/config.json"));
    write_model(&folder);
    fs::write(&config, fs::read_to_string(&config).unwrap().replace(&CONTEXT.to_string(), "8000")).unwrap();
    assert_eq!(install(&app, &folder.display().to_string()).await, None);
    let person = app.member("a", json!({ "budget": 4400 })).await;
    let mut events = person.send(json!({ "message": "a", "options": { "temperature": 0 } })).await;
    assert_eq!(counts(&events.rest().await)[2], 2048);
}

#[tokio::test]
async fn a_message_cannot_end_a_turn() {
    let app = app_with_model(&[]).await;
    let mut first = app.send(greedy("a<end><turn>", 10)).await;
    assert_eq!(counts(&first.rest().await), [12 + 5, 0, 10]);
}

#[tokio::test]
async fn answers_take_turns_and_stop_gives_the_turn_up() {
    let app = app_with_model(&[]).await;
    let mut first = app.send(greedy("first", CONTEXT)).await;
    first.until("delta").await;
    let mut second = app.send(greedy("second", 3)).await;
    assert_eq!(second.until("notice").await, json!({ "type": "queued" }));
    app.stop(&first.start).await;
    assert_eq!([&first.rest().await["status"], &second.rest().await["status"]], ["stopped", "complete"]);
}

#[tokio::test]
async fn an_idle_model_is_unloaded_and_a_message_past_its_context_is_refused() {
    let app = app_with_model(&[("BROOKLET_BUILTIN_IDLE", "0s")]).await;
    until(async || {
        let mut events = app.send(greedy("hello", 1)).await;
        events.rest().await;
        let mut again = app.send(greedy(&"a".repeat(CONTEXT), 1)).await;
        assert_eq!(again.until("error").await["code"], "context_too_long");
        again.all("notice") == [json!({ "type": "loading" })]
    })
    .await;
}

#[tokio::test]
async fn the_owners_gguf_file_is_used_in_place_and_outlives_its_removal() {
    let (app, elsewhere) = (app_with_model(&[]).await, TempDir::new().unwrap());
    let file = elsewhere.path().join("Own.GGUF");
    fs::copy(app.data.path().join("models/my-model.gguf"), &file).unwrap();
    assert_eq!(install(&app, file.to_str().unwrap()).await, None);
    assert_eq!(app.send(greedy("hello", 3)).await.rest().await["model"], "own");

    for (id, status) in [("own", 204), ("own", 404), ("..%2Fbrooklet", 404), ("my-model", 204)] {
        let response = app.owner(Method::DELETE, &format!("/api/builtin/models/{id}")).send().await.unwrap();
        assert_eq!(response.status(), status, "{id}");
    }
    assert!(file.exists());
    assert_eq!(app.json("/api/catalog").await["connections"], json!([]));
}

#[tokio::test]
async fn what_cannot_run_is_refused_with_its_cause() {
    let (app, folder) = (app_with_model(&[]).await, TempDir::new().unwrap());
    let whole = fs::read(app.data.path().join("models/my-model.gguf")).unwrap();
    for (bytes, words) in [(&b"text"[..], "not a GGUF file"), (&whole[..whole.len() - 100], "cut short")] {
        let file = folder.path().join("bad.gguf");
        fs::write(&file, bytes).unwrap();
        let reason = install(&app, file.to_str().unwrap()).await.unwrap();
        assert!(reason.contains(words), "{reason}");
    }
    for (name, content, words) in [
        ("config.json", r#"{"model_type":"gemma"}"#, "only llama, qwen2 and qwen3"),
        ("tokenizer_config.json", "{}", "no chat template"),
        ("tokenizer_config.json", r#"{"chat_template":"{{ raise_exception('no') }}"}"#, "refused the chat"),
        ("model.safetensors", "version https://git-lfs", "git lfs pull"),
    ] {
        write_model(folder.path());
        fs::write(folder.path().join(name), content).unwrap();
        let reason = install(&app, folder.path().to_str().unwrap()).await.unwrap();
        assert!(reason.contains(words), "{reason}");
    }
    let (status, _, message) =
        refusal(app.post("/api/builtin/installation", json!({ "source": "nothing" })).await).await;
    assert!(status == 400 && message.contains("smollm2-360m"), "{message}");
    assert_eq!(fs::read_dir(app.data.path().join("models")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_download_that_is_not_the_publishers_file_is_deleted() {
    let app = App::with(NO_PROVIDER, |_| {}).await;
    app.get("/setup").await.error_for_status().unwrap();
    assert_eq!(app.provider.gets().len(), 0);
    assert!(install(&app, "smollm2-135m").await.unwrap().contains("404"));

    // As long as the real one, with its quotes.
    app.provider.serves(&app.provider.gets()[0].0, 200, "x".repeat(859).into());
    assert!(install(&app, "smollm2-135m").await.unwrap().contains("not the file that its publisher released"));
    assert_eq!(fs::read_dir(app.data.path().join("models/smollm2-135m.download")).unwrap().count(), 0);
}
