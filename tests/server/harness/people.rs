//! Other users than the owner.

use std::ops::Deref;

use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::{Client, soon};

pub const PASSWORD: &str = "correct horse";

/// As a [`Client`], they use an API token.
pub struct Person {
    client: Client,
    pub id: String,
    /// Of the sign-in that joining gave them.
    pub cookie: String,
}

impl Person {
    /// Theirs in the admins' API. `rest` begins with `/`, or is blank.
    pub fn path(&self, rest: &str) -> String {
        format!("/api/team/users/{}{rest}", self.id)
    }

    /// The same person at another server.
    pub fn at(&self, other: &Client) -> Client {
        let mut client = Client::new(&other.url);
        client.token.clone_from(&self.token);
        client
    }
}

impl Deref for Person {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    /// Gives the link's secret.
    pub async fn invite(&self, role: &str) -> String {
        let invitation: Value = self.post("/api/team/invitations", json!({ "role": role })).await.json().await.unwrap();
        invitation["secret"].as_str().unwrap().split_once("/join#").unwrap().1.into()
    }

    pub async fn enter(&self, path: &str, proof: Value) -> Response {
        soon(self.stranger(Method::POST, path).json(&proof).send()).await.unwrap()
    }

    pub async fn person(&self, name: &str, role: &str) -> Person {
        let proof = json!({ "token": self.invite(role).await, "name": name, "password": PASSWORD });
        let (cookie, mut client) = (cookie_of(&self.enter("/api/join", proof).await), Client::new(&self.url));
        let request = self.stranger(Method::POST, "/api/account/tokens").header("cookie", &cookie);
        client.token = request.send().await.unwrap().json::<Value>().await.unwrap()["secret"].as_str().unwrap().into();
        Person { id: client.json("/api/account").await["id"].as_str().unwrap().into(), client, cookie }
    }

    pub async fn member(&self, name: &str, allowance: Value) -> Person {
        let person = self.person(name, "member").await;
        assert_eq!(self.put(&person.path("/allowance"), allowance).await.status(), 204);
        person
    }

    pub async fn is_signed_in(&self, cookie: &str) -> bool {
        self.stranger(Method::GET, "/api/account").header("cookie", cookie).send().await.unwrap().status() == 200
    }
}

pub fn cookie_of(response: &Response) -> String {
    assert_eq!(response.status(), 204);
    response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
}
