//! OpenID Connect: the authorization code flow, with PKCE.
//!
//! A sign-in's state, nonce and verifier all follow from one secret in a cookie, so any replica can finish it.

use std::time::Duration;

use base64::prelude::*;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{DecodingKey, Validation};
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::chat::{Code, Failure, one_line};
use crate::outbound;
use crate::store::hash;

pub const CALLBACK_PATH: &str = "/oidc/callback";
/// After this, the provider and the allow-list are asked again, also for the sake of API tokens.
pub const SESSION_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const TIMEOUT: Duration = Duration::from_secs(10);

/// Holds a secret, and so is not `Debug`.
#[derive(Clone)]
pub struct Settings {
    pub issuer: Url,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub scopes: String,
    pub allowed: Vec<Entry>,
}

/// Of the allow-list.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Email(String),
    Domain(String),
    Group(String),
    Subject(String),
}

pub struct Person {
    /// Tells them from all others, at any provider.
    pub subject: String,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

impl Entry {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let lower = text.to_lowercase();
        match (text.split_once(':'), lower.split_once('@')) {
            (Some(("group", name)), _) => Ok(Self::Group(name.into())),
            (Some(("sub", id)), _) => Ok(Self::Subject(id.into())),
            (None, Some(("" | "*", domain))) => Ok(Self::Domain(domain.into())),
            (None, Some(_)) => Ok(Self::Email(lower)),
            _ => Err("list addresses, @domains, group:NAME or sub:ID, with commas between"),
        }
    }

    fn admits(&self, claims: &Value) -> bool {
        match (self, verified_email(claims)) {
            (Self::Email(allowed), Some(email)) => *allowed == email,
            (Self::Domain(allowed), Some(email)) => email.split_once('@').is_some_and(|(_, domain)| domain == allowed),
            (Self::Group(name), _) => {
                claims["groups"].as_array().is_some_and(|groups| groups.iter().any(|group| group == name))
            }
            (Self::Subject(id), _) => claims["sub"] == *id,
            (_, None) => false,
        }
    }
}

impl Settings {
    /// Where the browser goes to sign in.
    pub async fn authorization_url(&self, origin: &str, secret: &str) -> Result<String, Failure> {
        let endpoint = self.discover().await?.authorization_endpoint;
        let mut url = Url::parse(&endpoint).map_err(|_| trouble("its authorization endpoint is not a URL"))?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", &format!("{origin}{CALLBACK_PATH}")),
            ("scope", &self.scopes),
            ("state", &derived("state", secret)),
            ("nonce", &derived("nonce", secret)),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(derived("verifier", secret)))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    /// Who has come back with `code`, if the allow-list has them.
    pub async fn finish(&self, origin: &str, secret: &str, state: &str, code: &str) -> Result<Person, Failure> {
        if secret.is_empty() || hash(state) != hash(&derived("state", secret)) {
            let message = "This sign-in did not begin in this browser, or took too long. Sign in again.";
            return Err(Failure::new(Code::LinkSpent, message));
        }
        let metadata = self.discover().await?;
        let tokens: Tokens = fetch(self.exchange(&metadata, origin, secret, code)?).await?;
        let mut claims = self.verify(&metadata, &tokens.id_token, &derived("nonce", secret)).await?;
        let is_allowed = |claims: &Value| self.allowed.iter().any(|entry| entry.admits(claims));
        // Many providers keep the address and the groups out of the token.
        if let Some(endpoint) = metadata.userinfo_endpoint.filter(|_| !is_allowed(&claims) || claims["email"].is_null())
        {
            let more: Value = fetch(self.client()?.get(endpoint).bearer_auth(tokens.access_token)).await?;
            if more["sub"] == claims["sub"] {
                // An address and its flag must come from one place.
                let keeps_email = more["email"].is_null() || verified_email(&claims).is_some();
                let fields = ["groups", "preferred_username", "name"].into_iter().filter(|name| !more[name].is_null());
                fields
                    .chain(["email", "email_verified"].into_iter().filter(|_| !keeps_email))
                    .for_each(|name| claims[name] = more[name].clone());
            }
        }
        let text = |name: &str| claims[name].as_str().map(String::from);
        let (id, email) = (text("sub").unwrap_or_default(), verified_email(&claims));
        if !is_allowed(&claims) {
            let who = email.or(text("email").map(|email| format!("{email} (not verified)"))).unwrap_or("You".into());
            let message =
                format!("{who}, with the id sub:{id}, may not enter. Ask the operator about BROOKLET_OIDC_ALLOW.");
            return Err(Failure::new(Code::NotAllowed, message));
        }
        let subject = hash(&format!("{} {id}", metadata.issuer));
        // Whatever else the provider calls them may be their own choice, and must not pass for another's address.
        let unproven =
            || format!("{} #{}", text("preferred_username").or(text("name")).unwrap_or_default(), &subject[..6]);
        Ok(Person { name: email.unwrap_or_else(unproven), subject })
    }

    pub async fn discover(&self) -> Result<Metadata, Failure> {
        let issuer = self.issuer.as_str().trim_end_matches('/');
        let metadata: Metadata =
            fetch(self.client()?.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        if metadata.issuer.trim_end_matches('/') != issuer {
            return Err(trouble(&format!("it calls itself {}, which BROOKLET_OIDC_ISSUER must be", metadata.issuer)));
        }
        Ok(metadata)
    }

    fn exchange(&self, metadata: &Metadata, origin: &str, secret: &str, code: &str) -> Result<RequestBuilder, Failure> {
        let (mut request, mut form) = (self.client()?.post(&metadata.token_endpoint), Serializer::new(String::new()));
        form.extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &format!("{origin}{CALLBACK_PATH}")),
            ("code_verifier", &derived("verifier", secret)),
        ]);
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        match &self.client_secret {
            Some(password) if takes_basic => {
                request = request.basic_auth(encoded(&self.client_id), Some(encoded(password)))
            }
            password => {
                form.append_pair("client_id", &self.client_id);
                form.extend_pairs(password.iter().map(|password| ("client_secret", password)));
            }
        }
        Ok(request.header("content-type", "application/x-www-form-urlencoded").body(form.finish()))
    }

    async fn verify(&self, metadata: &Metadata, token: &str, nonce: &str) -> Result<Value, Failure> {
        let refuse = |error: jsonwebtoken::errors::Error| trouble(&format!("its ID token is not valid ({error})"));
        let header = jsonwebtoken::decode_header(token).map_err(refuse)?;
        let mut validation = Validation::new(header.alg);
        validation.validate_nbf = true;
        validation.set_issuer(&[&metadata.issuer]);
        validation.set_audience(&[&self.client_id]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);

        // A set may have keys of kinds that are unknown here. The library holds the algorithm to the key's kind.
        let set: Value = fetch(self.client()?.get(&metadata.jwks_uri)).await?;
        let keys = set["keys"].as_array().into_iter().flatten().filter(|key| key["kty"] != "oct");
        let keys = keys.filter(|key| header.kid.as_ref().is_none_or(|id| key["kid"] == *id));
        let keys = keys.filter_map(|key| DecodingKey::from_jwk(&Jwk::deserialize(key).ok()?).ok());
        let verdict = keys.map(|key| jsonwebtoken::decode::<Value>(token, &key, &validation)).reduce(Result::or);
        let claims =
            verdict.ok_or_else(|| trouble("it does not publish the key of its ID token"))?.map_err(refuse)?.claims;
        if claims["nonce"] != nonce || !(claims["azp"].is_null() || claims["azp"] == self.client_id) {
            return Err(trouble("its ID token is for another sign-in"));
        }
        Ok(claims)
    }

    fn client(&self) -> Result<Client, Failure> {
        let builder = outbound::client_for(&self.issuer).redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
        builder.build().map_err(|error| trouble(&outbound::cause_of(&error)))
    }
}

async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    let unreachable = |error: reqwest::Error| trouble(&outbound::cause_of(&error));
    let response = request.header("accept", "application/json").send().await.map_err(unreachable)?;
    let (status, body) = (response.status(), response.bytes().await.map_err(unreachable)?);
    if !status.is_success() {
        let said: Value = serde_json::from_slice(&body).unwrap_or_default();
        return Err(trouble(format!("it answered {status} {}", said["error"].as_str().unwrap_or_default()).trim_end()));
    }
    serde_json::from_slice(&body).map_err(|_| trouble("its answer is not what OpenID Connect prescribes"))
}

/// Amazon Cognito writes the flag as text.
fn verified_email(claims: &Value) -> Option<String> {
    let is_verified = claims["email_verified"] == true || claims["email_verified"] == "true";
    claims["email"].as_str().filter(|email| is_verified && email.contains('@')).map(str::to_ascii_lowercase)
}

fn derived(purpose: &str, secret: &str) -> String {
    hash(&format!("{purpose} {secret}"))
}

pub fn trouble(cause: &str) -> Failure {
    let cause = one_line(cause, 300);
    Failure::new(Code::SignInFailed, format!("The identity provider failed: {cause}. Try again, or tell the operator."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_allow_list_trusts_only_whole_verified_addresses() {
        let verified = |email: &str| json!({ "email": email, "email_verified": true });
        for (entry, claims, is_admitted) in [
            ("A@b.example", verified("a@B.example"), true),
            ("@b.example", verified("a@b.example"), true),
            ("@b.example", verified("a@not-b.example"), false),
            ("@b.example", verified("a@b.example.org"), false),
            ("@b.example", verified("a@c.example@b.example"), false),
            ("k@b.example", verified("\u{212a}@b.example"), false),
            ("@b.example", json!({ "email": "a@b.example", "email_verified": false }), false),
            ("a@b.example", json!({ "email": "a@b.example" }), false),
            ("group:chat", json!({ "groups": ["staff", "chat"] }), true),
            ("group:chat", json!({ "groups": ["chatter"] }), false),
            ("sub:A1", json!({ "sub": "A1" }), true),
            ("sub:A1", json!({ "sub": "a1" }), false),
        ] {
            assert_eq!(Entry::parse(entry).unwrap().admits(&claims), is_admitted, "{entry} {claims}");
        }
    }
}
