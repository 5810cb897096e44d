//! The lists of models.

use serde_json::{Value, json};

use crate::harness::{App, hello, until};

fn ids(connection: &Value) -> Vec<&str> {
    connection["models"].as_array().unwrap().iter().map(|model| model["id"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn lists_are_fetched_on_demand_page_by_page_and_once() {
    let app = App::with(&[("ANTHROPIC_BASE_URL", "ORIGIN"), ("GEMINI_BASE_URL", "ORIGIN")], |_| {}).await;
    let gemini = |name: &str, method: &str| json!({ "name": name, "supportedGenerationMethods": [method] });
    for (path, page) in [
        ("/v1/models?limit=1000", json!({ "data": [{ "id": "a" }], "has_more": true, "last_id": "a" })),
        ("/v1/models?limit=1000&after_id=a", json!({ "data": [{ "id": "b" }], "has_more": false, "last_id": "b" })),
        ("/v1beta/models?pageSize=1000", json!({ "models": [gemini("models/c", "predict")], "nextPageToken": "t=" })),
        ("/v1beta/models?pageSize=1000&pageToken=t%3D", json!({ "models": [gemini("models/d", "generateContent")] })),
    ] {
        app.provider.serves(path, 200, page);
    }
    app.get("/").await.error_for_status().unwrap();
    assert_eq!(app.provider.gets().len(), 0);

    until(async || !app.json("/api/catalog").await.to_string().contains(r#""loading":true"#)).await;
    let catalog = app.json("/api/catalog").await;
    let lists: Vec<_> = catalog["connections"].as_array().unwrap().iter().map(ids).collect();
    assert_eq!(lists, [vec!["first", "second"], vec!["a", "b"], vec!["d"]]);
    assert_eq!(app.provider.gets().len(), 5);
}

#[tokio::test]
async fn a_provider_that_hangs_or_refuses_holds_nothing_else_up() {
    let app = App::with(&[("GROQ_BASE_URL", "ORIGIN/silent"), ("VLLM_BASE_URL", "ORIGIN/locked")], |_| {}).await;
    app.provider.serves("/silent/models", 200, Value::Null);
    app.provider.serves("/locked/models", 401, json!({}));
    let catalog = app.json("/api/catalog").await;
    let [well, silent, locked] = &catalog["connections"].as_array().unwrap()[..] else { panic!("{catalog}") };
    assert_eq!(ids(well), ["first", "second"]);
    assert_eq!(json!([silent["loading"], locked["error"]["code"]]), json!([true, "auth_failed"]));

    app.get("/").await.error_for_status().unwrap();
    app.exchange(hello(), "Hi").await;
    let start = app.exchange(json!({ "message": "Hello", "connection": "groq", "model": "m" }), "Hi").await;
    assert_eq!(app.stored(&start).await, ["complete", "Hi"]);
    assert_eq!(app.json("/api/catalog?quick=true").await["connections"][1]["loading"], true);
}

#[tokio::test]
async fn ollama_is_asked_about_each_model_once_until_that_is_replaced() {
    let app = App::with(&[("OLLAMA_BASE_URL", "ORIGIN")], |_| {}).await;
    app.provider.serves("/api/ps", 200, json!({ "models": [{ "name": "m", "context_length": 4096 }] }));
    for (created, capabilities, tools) in [(1, Some("thinking"), false), (1, None, false), (2, Some("tools"), true)] {
        app.provider.lists(json!([{ "id": "m", "created": created }]));
        tokio::join!(app.post("/api/connections/ollama/test", json!({})), async {
            let Some(capability) = capabilities else { return };
            let mut call = app.provider.call().await;
            assert_eq!((&*call.path, &call.body), ("/api/show", &json!({ "model": "m" })));
            call.raw(json!({ "capabilities": ["completion", capability] }).to_string());
        });
        app.provider.assert_no_call();
        let model = &app.json("/api/catalog").await["connections"][1]["models"][0];
        assert_eq!(
            json!([model["context"], model["tools"], model["efforts"] == json!([])]),
            json!([4096, tools, tools])
        );
    }
}

#[tokio::test]
async fn a_preset_says_what_the_list_leaves_out() {
    for (dialect, model, fact, expected) in [
        ("deepseek", "deepseek-flash", "vision", json!(true)),
        ("deepseek", "deepseek-v4-pro", "vision", json!(false)),
        ("openai", "gpt-5.5-pro", "efforts", json!(["medium", "high", "xhigh"])),
        ("azure", "gpt-5.4-pro", "efforts", json!(["medium", "high", "xhigh"])),
    ] {
        let app = App::with(&[("OPENAI_DIALECT", dialect), ("BROOKLET_MODEL", model)], |_| {}).await;
        assert_eq!(app.json("/api/catalog").await["connections"][0]["models"][0][fact], expected, "{model}");
    }
}
