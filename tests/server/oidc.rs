//! What a real identity provider would not send. `end2end/tests/oidc.spec.js` has a real one.

use std::collections::HashMap;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::*;
use brooklet::accounts::oidc::SESSION_LIFETIME;
use brooklet::store::{Kind, now_ms};
use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::harness::{App, Provider, soon};

struct Flow {
    app: App,
    key: Ed25519KeyPair,
    /// Its token endpoint hands each request to the test.
    issuer: Provider,
}

impl Flow {
    async fn new() -> Self {
        let (issuer, key) = (Provider::start().await, Ed25519KeyPair::generate().unwrap());
        let at = |path: &str| format!("{}/{path}", issuer.origin);
        let metadata = json!({ "issuer": issuer.origin, "authorization_endpoint": at("auth"), "token_endpoint": at("token"), "jwks_uri": at("keys") });
        issuer.serves("/.well-known/openid-configuration", 200, metadata);
        let public = json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64_URL_SAFE_NO_PAD.encode(key.public_key()) });
        issuer.serves("/keys", 200, json!({ "keys": [{ "kty": "unknown" }, public] }));
        let settings = [
            ("BROOKLET_OIDC_ISSUER", &*issuer.origin),
            ("BROOKLET_OIDC_CLIENT_ID", "us"),
            ("BROOKLET_OIDC_ALLOW", "@b.example"),
        ];
        Self { app: App::with(&settings, |_| {}).await, key, issuer }
    }

    /// Gives the cookie, and the query that the provider gets.
    async fn start(&self, next: &str) -> (String, HashMap<String, String>) {
        let response = self.app.stranger(Method::GET, &format!("/oidc/start?next={next}")).send().await.unwrap();
        let header = |name: &str| response.headers()[name].to_str().unwrap();
        (
            header("set-cookie").split(';').next().unwrap().into(),
            url::Url::parse(header("location")).unwrap().query_pairs().into_owned().collect(),
        )
    }

    /// With a good token, but for `changes` to its claims. Without a key it is unsigned.
    async fn sign_in(&self, next: &str, changes: Value, key: Option<&Ed25519KeyPair>) -> Response {
        let (cookie, query) = self.start(next).await;
        let mut claims = json!({ "iss": self.issuer.origin, "aud": "us", "sub": "1", "exp": 4e9 as u64, "nonce": query["nonce"],
            "email": "A@b.example", "email_verified": true });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let parts = [json!({ "alg": if key.is_some() { "EdDSA" } else { "none" } }), claims];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = key.map_or_default(|key| BASE64_URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes())));
        let request = self
            .app
            .stranger(Method::GET, &format!("/oidc/callback?code=c&state={}", query["state"]))
            .header("cookie", cookie);
        let tokens = json!({ "id_token": format!("{signed}.{signature}"), "access_token": "t" });
        tokio::join!(soon(request.send()), async { self.issuer.call().await.refuse(200, tokens) }).0.unwrap()
    }

    async fn names(&self) -> Vec<Value> {
        self.app.json("/api/team").await["users"].as_array().unwrap().iter().map(|user| user["name"].clone()).collect()
    }
}

#[tokio::test]
async fn only_a_token_for_this_sign_in_and_an_allowed_person_lets_anyone_in() {
    let (flow, other_key) = (Flow::new().await, Ed25519KeyPair::generate().unwrap());
    let faults = [
        json!({ "iss": "https://other.example" }),
        json!({ "aud": "them" }),
        json!({ "aud": ["us", "them"], "azp": "them" }),
        json!({ "exp": 1 }),
        json!({ "nbf": 3e9 as u64 }),
        json!({ "nonce": "old" }),
        json!({ "sub": null }),
        json!({ "email_verified": false }),
        json!({ "email": "a@c.example" }),
    ];
    let tries = faults
        .map(|fault| (fault, Some(&flow.key)))
        .into_iter()
        .chain([(json!({}), Some(&other_key)), (json!({}), None)]);
    for (fault, key) in tries {
        let response = flow.sign_in("", fault.clone(), key).await;
        assert!(!response.status().is_redirection() && !response.headers().contains_key("set-cookie"), "{fault}");
    }
    let ((cookie, _), (_, anothers)) = (flow.start("").await, flow.start("").await);
    for cookie in [&*cookie, ""] {
        let request = flow.app.stranger(Method::GET, &format!("/oidc/callback?code=c&state={}", anothers["state"]));
        assert_eq!(request.header("cookie", cookie).send().await.unwrap().status(), 401);
    }
    flow.issuer.assert_no_call();
    assert_eq!(flow.names().await, ["owner"]);
}

#[tokio::test]
async fn a_person_is_known_by_their_subject_and_never_by_their_address() {
    let flow = Flow::new().await;
    for (next, changes, place) in
        [("/c/1", json!({}), "/c/1"), ("//other.example", json!({ "email": "new@b.example" }), "/")]
    {
        let response = flow.sign_in(next, changes, Some(&flow.key)).await;
        assert_eq!(response.headers()["location"], place);
        let cookie = response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let request = flow.app.stranger(Method::PUT, "/api/account/password").header("cookie", cookie);
        assert_eq!(request.json(&json!({ "password": "past the allow-list" })).send().await.unwrap().status(), 403);
    }
    assert_eq!(flow.sign_in("", json!({ "sub": "2" }), Some(&flow.key)).await.status(), 409);
    assert_eq!(flow.names().await, ["owner", "a@b.example"]);
}

#[tokio::test]
async fn an_api_token_lasts_only_as_long_as_the_providers_word() {
    let flow = Flow::new().await;
    flow.sign_in("", json!({}), Some(&flow.key)).await;
    let (store, now) = (&flow.app.server.app.store, now_ms());
    let token = store.create_credential(&store.accounts().await.unwrap()[1].id, Kind::Token, now).await.unwrap();
    for (at, works) in [(now, true), (now + SESSION_LIFETIME.as_millis() as i64, false)] {
        assert_eq!(store.holder(Kind::Token, &token, at).await.unwrap().is_some(), works);
    }
}

#[tokio::test]
async fn deleting_an_account_warns_that_the_provider_can_bring_it_back() {
    let flow = Flow::new().await;
    flow.sign_in("", json!({}), Some(&flow.key)).await;
    let by_oidc = flow.app.json("/api/team").await["users"][1]["id"].as_str().unwrap().to_owned();
    for (id, warns) in [(by_oidc, true), (flow.app.person("b", "member").await.id, false)] {
        let page = flow.app.get(&format!("/team/{id}")).await.text().await.unwrap();
        let question = page.split_once(r#"data-confirm="Delete "#).unwrap().1.split('"').next().unwrap();
        assert_eq!(question.contains("disable them instead"), warns, "{question}");
    }
}
