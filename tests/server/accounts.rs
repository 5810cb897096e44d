//! Joining, signing in and out, passwords and tokens.

use brooklet::accounts::GUESSES;
use brooklet::chat::team::OWNER;
use brooklet::store::{Kind, now_ms};
use futures_util::future::join_all;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::harness::{App, Client, Events, Home, PASSWORD, cookie_of, databases, refusal};

async fn sign_in(client: &Client, name: &str, password: &str) -> Response {
    client.enter("/api/sign-in", json!({ "name": name, "password": password })).await
}

#[tokio::test]
async fn of_twenty_uses_of_one_invitation_exactly_one_joins_and_as_a_member() {
    let app = App::start().await;
    let token = app.invite("member").await;
    let join =
        |number| app.enter("/api/join", json!({ "token": token, "name": format!("n{number}"), "password": PASSWORD }));
    let mut statuses: Vec<_> =
        join_all((0..20).map(join)).await.iter().map(|response| response.status().as_u16()).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [&[204][..], &[401; 19]].concat());
    let team = app.json("/api/team").await;
    assert_eq!(Vec::from_iter(team["users"].as_array().unwrap().iter().map(|user| &user["role"])), ["admin", "member"]);
    assert_eq!(team["invitations"], json!([]));
}

#[tokio::test]
async fn a_refused_name_or_password_leaves_the_invitation_unspent() {
    let app = App::start().await;
    let token = app.invite("member").await;
    let join = |name: &str, password: &str| {
        app.enter("/api/join", json!({ "token": token, "name": name, "password": password }))
    };
    for (name, password, status) in [
        (" Owner", PASSWORD, 409),
        ("a@b.example", PASSWORD, 400),
        ("\0", PASSWORD, 400),
        ("a\u{202e}b", PASSWORD, 400),
        ("a", "short", 400),
    ] {
        assert_eq!(join(name, password).await.status(), status, "{name}");
    }
    assert_eq!(join("Zo\u{eb} 김", "비밀번호 비밀번호 비밀번호").await.status(), 204);
    let decomposed = "비밀번호 비밀번호 비밀번\u{1112}\u{1169}";
    assert!(app.is_signed_in(&cookie_of(&sign_in(&app, " ZOE\u{308}  김", decomposed).await)).await);
}

#[tokio::test]
async fn an_invitation_ends_with_its_time_its_revocation_or_its_makers_authority() {
    let app = App::start().await;
    let long_ago = now_ms() - Kind::Invitation.lifetime().unwrap().as_millis() as i64 - 1;
    let mut tokens = vec![app.invite("admin").await];
    app.delete(&format!(
        "/api/team/invitations/{}",
        app.json("/api/team").await["invitations"][0]["id"].as_str().unwrap()
    ))
    .await;
    for (name, change) in [("a", json!({ "role": "member" })), ("b", json!({ "disabled": true }))] {
        let admin = app.person(name, "admin").await;
        tokens.push(admin.invite("admin").await);
        app.patch(&admin.path(""), change).await.error_for_status().unwrap();
    }
    let store = &app.server.app.store;
    tokens.push(store.create_credential(OWNER, Kind::Link, now_ms()).await.unwrap());
    tokens.extend([store.create_credential(OWNER, Kind::Invitation, long_ago).await.unwrap(), String::new()]);
    for token in tokens {
        let response = app.enter("/api/join", json!({ "token": token, "name": "c", "password": PASSWORD })).await;
        assert_eq!(refusal(response).await.1, "link_spent");
    }
}

#[tokio::test]
async fn guesses_are_throttled_also_when_made_together_or_from_a_forged_address() {
    for (proxies, other_address_gets) in [("", 429), ("127.0.0.0/8", 204)] {
        let app = App::with(&[("BROOKLET_TRUSTED_PROXIES", proxies)], |_| {}).await;
        let (_a, _b) = (app.person("a", "member").await, app.person("b", "member").await);
        let from = async |hops: String, name: &str, password: &str| {
            let request = app.stranger(Method::POST, "/api/sign-in").header("x-forwarded-for", hops);
            request.json(&json!({ "name": name, "password": password })).send().await.unwrap()
        };
        for name in ["a", "nobody"] {
            let responses =
                join_all((0..GUESSES + 5).map(|number| from(format!("10.0.0.{number}, 192.0.2.1"), name, "wrong")))
                    .await;
            let count = |status: u16| responses.iter().filter(|response| response.status() == status).count() as u32;
            assert_eq!((count(401), count(429)), (GUESSES, 5));
        }
        let refused = from("192.0.2.1".into(), "A", PASSWORD).await;
        assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
        assert_eq!(from("192.0.2.2".into(), "a", PASSWORD).await.status(), other_address_gets);
        for _ in 0..=GUESSES {
            assert_eq!(from("192.0.2.1".into(), "b", PASSWORD).await.status(), 204);
        }
    }
}

#[tokio::test]
async fn no_secret_is_stored_as_it_is() {
    let app = App::start().await;
    let (person, invitation) = (app.person("a", "member").await, app.invite("member").await);
    sign_in(&app, "typed in the wrong field", "x").await;
    let stored = databases::dump(&app.data);
    assert!(stored.contains("$argon2id$v=19$m=19456,t=2"));
    for secret in [PASSWORD, &person.token, person.cookie.split_once('=').unwrap().1, &invitation, "wrong field"] {
        assert!(!stored.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn sign_ins_and_tokens_are_listed_and_can_be_ended() {
    let app = App::start().await;
    let person = app.person("a", "member").await;
    let [second, third] = [(); 2].map(|()| async { cookie_of(&sign_in(&app, "a", PASSWORD).await) });
    let (second, third) = (second.await, third.await);
    let page = json!({ "answers": [], "follow": true, "version": "" });
    let feed = app.stranger(Method::POST, "/api/pages/p/feed").header("cookie", &third).json(&page);
    let mut feed = Events::new(feed.send().await.unwrap());
    feed.until("changed").await;

    let listed = app.json(&person.path("")).await;
    assert_eq!(
        Vec::from_iter(listed["sign_ins"].as_array().unwrap().iter().map(|one| &one["address"])),
        ["127.0.0.1"; 3]
    );
    let id = |value: &Value| value["id"].as_str().unwrap().to_owned();
    person.delete(&format!("/api/account/sign-ins/{}", id(&listed["sign_ins"][0]))).await;
    assert_eq!([app.is_signed_in(&second).await, app.is_signed_in(&third).await], [true, false]);
    assert_eq!(feed.next().await, None);
    app.stranger(Method::POST, "/api/sign-out").header("cookie", &second).send().await.unwrap();
    assert_eq!([app.is_signed_in(&person.cookie).await, app.is_signed_in(&second).await], [true, false]);
    app.delete(&person.path("/sign-ins")).await;
    assert!(!app.is_signed_in(&person.cookie).await);
    person.delete(&format!("/api/account/tokens/{}", id(&listed["tokens"][0]))).await;
    assert_eq!(person.get("/api/account").await.status(), 401);
}

#[tokio::test]
async fn a_new_password_needs_the_old_one_and_ends_the_other_sign_ins() {
    let app = App::start().await;
    let person = app.person("a", "member").await;
    let other = cookie_of(&sign_in(&app, "a", PASSWORD).await);
    for (current, status) in [("", 401), (PASSWORD, 204)] {
        let request = app.stranger(Method::PUT, "/api/account/password").header("cookie", &person.cookie);
        assert_eq!(
            request.json(&json!({ "current": current, "password": "battery staple" })).send().await.unwrap().status(),
            status
        );
    }
    assert_eq!([app.is_signed_in(&person.cookie).await, app.is_signed_in(&other).await], [true, false]);
    assert_eq!(
        [sign_in(&app, "a", PASSWORD).await.status(), sign_in(&app, "a", "battery staple").await.status()],
        [401, 204]
    );

    assert_eq!(sign_in(&app, "owner", "").await.status(), 401);
    app.put("/api/account/password", json!({ "password": PASSWORD })).await.error_for_status().unwrap();
    assert_eq!(sign_in(&app, "owner", PASSWORD).await.status(), 204);
}

#[tokio::test]
async fn the_command_invites_lists_and_resets_a_password() {
    let home = Home::new().await;
    let process = home.serve(&[]).await;
    let secret =
        async |arguments: &[&str]| home.run(&[], arguments).await.1.trim().split_once('#').unwrap().1.to_owned();
    let proof = json!({ "token": secret(&["user", "invite", "--admin"]).await, "name": "b", "password": PASSWORD });
    assert_eq!(process.client.enter("/api/join", proof).await.status(), 204);
    let person = process.client.person("a", "member").await;
    assert_eq!(home.run(&[], &["user", "list"]).await.1, "owner\tadmin\na\tmember\nb\tadmin\n");
    assert!(!home.run(&[], &["user", "reset-password", "c"]).await.0);

    let proof = json!({ "token": secret(&["user", "reset-password", "A"]).await, "password": "battery staple" });
    assert!(!person.is_signed_in(&person.cookie).await);
    assert_eq!([person.get("/api/account").await.status(), sign_in(&person, "a", PASSWORD).await.status()], [401, 401]);
    assert!(person.is_signed_in(&cookie_of(&person.enter("/api/reset-password", proof.clone()).await)).await);
    assert_eq!(person.enter("/api/reset-password", proof).await.status(), 401);
    assert_eq!(sign_in(&person, "a", "battery staple").await.status(), 204);

    process.terminate().await;
    process.exits_cleanly().await;
    assert!(!home.serve(&[]).await.link.contains('#'), "a team's log must not let its readers in");
}

#[tokio::test]
async fn without_a_public_url_an_invitation_has_the_address_that_the_admin_uses() {
    let app = App::start().await;
    let request = app.owner(Method::POST, "/api/team/invitations").header("host", "192.0.2.1:3000");
    let invitation: Value =
        request.header("origin", "http://192.0.2.1:3000").send().await.unwrap().json().await.unwrap();
    assert!(invitation["secret"].as_str().unwrap().starts_with("http://192.0.2.1:3000/join#"));
}

#[tokio::test]
async fn where_nobody_signs_in_the_account_page_has_no_password_sign_ins_or_tokens() {
    for (auth, has_cards) in [("link", true), ("none", false)] {
        let app = App::with(&[("BROOKLET_AUTH", auth)], |_| {}).await;
        let page = app.get("/account").await.error_for_status().unwrap().text().await.unwrap();
        assert!(page.contains("Owner"), "{page}");
        for card in ["/api/account/password", "Sign-ins", "/api/account/tokens"] {
            assert_eq!(page.contains(card), has_cards, "{card} with {auth}");
        }
    }
}
