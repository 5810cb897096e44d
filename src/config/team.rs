//! The settings that only a team needs: an identity provider, TLS, proxies, and shared databases.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use url::Url;

use super::{Parsed, Sources};
use crate::accounts::oidc;
use crate::outbound;
use crate::providers::Endpoint;
use crate::store::Location;

#[derive(Clone)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

pub fn oidc(sources: &Sources) -> Result<Option<oidc::Settings>> {
    let text = |name| sources.optional(name, |text| Ok(text.to_owned()));
    let (client_id, client_secret) = (text("BROOKLET_OIDC_CLIENT_ID")?, text("BROOKLET_OIDC_CLIENT_SECRET")?);
    let allowed = sources.optional("BROOKLET_OIDC_ALLOW", |text| list(text, oidc::Entry::parse))?;
    let Some(issuer) = sources.optional("BROOKLET_OIDC_ISSUER", issuer)? else {
        ensure!(
            client_id.or(client_secret).is_none() && allowed.is_none(),
            "OpenID Connect needs BROOKLET_OIDC_ISSUER"
        );
        return Ok(None);
    };
    Ok(Some(oidc::Settings {
        issuer,
        client_id: client_id.context("BROOKLET_OIDC_ISSUER needs BROOKLET_OIDC_CLIENT_ID")?,
        client_secret,
        scopes: sources.required("BROOKLET_OIDC_SCOPES", |text| Ok(text.replace(',', " ")))?,
        allowed: allowed.context("BROOKLET_OIDC_ISSUER needs BROOKLET_OIDC_ALLOW, to say who may enter")?,
    }))
}

pub fn tls(sources: &Sources) -> Result<Option<Tls>> {
    let path = |name| sources.optional(name, |path| Ok(PathBuf::from(path)));
    match (path("BROOKLET_TLS_CERT")?, path("BROOKLET_TLS_KEY")?) {
        (Some(cert), Some(key)) => Ok(Some(Tls { cert, key })),
        (None, None) => Ok(None),
        _ => bail!("set both BROOKLET_TLS_CERT and BROOKLET_TLS_KEY, or neither"),
    }
}

pub fn proxies(text: &str) -> Parsed<Vec<IpNet>> {
    let network = |text: &str| text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    list(text, |text| network(text).or(Err("list IP addresses or networks, such as 127.0.0.1,10.0.0.0/8")))
}

/// With the URL of Redis.
pub fn databases(sources: &Sources, data_dir: &Path) -> Result<(Location, Option<Url>)> {
    let url = |text: &str, schemes: &[&str]| Url::parse(text).ok().filter(|url| schemes.contains(&url.scheme()));
    let postgres = sources.optional("BROOKLET_DATABASE_URL", |text| {
        let url = url(text, &["postgres", "postgresql"]);
        checked(url.ok_or("give a postgres:// URL, or leave it out for SQLite in the data folder")?)
    })?;
    let redis = sources.optional("BROOKLET_REDIS_URL", |text| {
        url(text, &["redis", "rediss", "redis+unix"]).ok_or("give a redis://, rediss:// or redis+unix:// URL")
    })?;
    ensure!(
        redis.is_none() || postgres.is_some(),
        "BROOKLET_REDIS_URL is for replicas, which need BROOKLET_DATABASE_URL too"
    );
    Ok((postgres.map_or_else(|| Location::in_folder(data_dir), Location::Postgres), redis))
}

/// sqlx passes over a parameter that it does not know, and a misspelt `sslmode` would mean plain text.
fn checked(postgres: Url) -> Parsed<Url> {
    const KNOWN: &str = "its parameters can be: sslmode, sslrootcert, sslcert, sslkey, host, hostaddr, port, dbname, \
        user, password, options, application_name";
    let parameters: HashMap<_, _> = postgres.query_pairs().collect();
    // Such a password would be taken for the database's name, which is printed.
    if postgres.path().contains('@') || postgres.fragment().is_some() {
        return Err("write a password's / as %2F, ? as %3F and # as %23");
    }
    if parameters.keys().any(|name| !KNOWN.split([':', ',']).any(|known| known.trim() == name)) {
        return Err(KNOWN);
    }
    let verifies = parameters.get("sslmode").is_some_and(|mode| mode.starts_with("verify-"));
    if parameters.contains_key("sslrootcert") && !verifies {
        return Err("sslrootcert is checked only with sslmode=verify-full. Add that");
    }
    Ok(postgres)
}

fn issuer(text: &str) -> Parsed<Url> {
    let url = Some(Endpoint::parse_url(text.trim_suffix("/.well-known/openid-configuration"))?);
    url.filter(|url| url.scheme() == "https" || outbound::is_loopback(url)).ok_or("it must begin with https://")
}

fn list<T>(text: &str, parse: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    text.split([',', '\n']).map(str::trim).filter(|entry| !entry.is_empty()).map(parse).collect()
}
