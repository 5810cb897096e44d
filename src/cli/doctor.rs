//! `brooklet doctor`: checks all that the server depends on, and changes nothing.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;

use super::say;
use crate::bus::Bus;
use crate::config::Config;
use crate::connections::{Connections, Vault};
use crate::http::Certificate;
use crate::providers::{Connection, Providers};
use crate::store::{Store, VERSION};

pub async fn examine(config: &Config) -> Result<()> {
    let mut failures = 0;
    let mut report = |what: &str, result: Result<String>| match result {
        Ok(found) => say(format!("ok    {what}: {found}")),
        Err(error) => {
            failures += 1;
            say(format!("FAIL  {what}: {error:#}"))
        }
    };
    report("Settings", Ok(format!("browsers are expected at {}", config.browser_url())))?;
    report("Data folder", data_folder(config))?;
    let providers = Arc::new(Providers::new(config.providers.clone()));
    config.endpoints.iter().for_each(|endpoint| providers.put(providers.remote(endpoint.clone())));
    report("Database", database(config, &providers).await)?;
    if let Some(url) = &config.redis {
        report("Redis", Bus::check(url).await.map(|()| "it answers".into()))?;
    }
    if let Some(files) = &config.tls {
        report("TLS", Certificate::load(files).map(|_| "the key fits the certificate".into()))?;
    }
    if let Some(oidc) = &config.oidc {
        report(
            "OpenID Connect",
            oidc.discover().await.map(|_| format!("{} answers", oidc.issuer)).map_err(Into::into),
        )?;
    }
    let connections = providers.all();
    for (connection, tested) in connections.iter().zip(join_all(connections.iter().map(Connection::test)).await) {
        let found = tested.map(|found| format!("{} models, with {} as the default", found.model_count, found.model));
        report(&format!("Provider {}", connection.id), found.map_err(Into::into))?;
    }
    if connections.is_empty() {
        report("Providers", Ok("none is connected. /setup adds one".into()))?;
    }
    ensure!(failures == 0, "checks that failed: {failures}");
    say(format!("To test how streams reach browsers: brooklet doctor {}", config.browser_url()))
}

fn data_folder(config: &Config) -> Result<String> {
    let folder = std::path::absolute(&config.data_dir)?;
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(&folder);
    let advice = || format!("cannot write to {}. Set BROOKLET_DATA_DIR to a writable folder", folder.display());
    tempfile::tempfile_in(nearest).map(|_| format!("{} is writable", folder.display())).with_context(advice)
}

/// Also adds the connections that are saved there.
async fn database(config: &Config, providers: &Arc<Providers>) -> Result<String> {
    let (database, version) = (&config.database, config.database.version().await?);
    if version == 0 {
        return Ok(format!("{database} is unused. The first start sets it up"));
    }
    database.check_pages().await?;
    if version < VERSION {
        return Ok(format!("{database} has version {version}. The next start upgrades it to {VERSION}"));
    }
    let (store, vault) = (Store::open(database, None).await?, Vault::new(config.secret.clone(), &config.data_dir));
    Connections::open(providers.clone(), store, (vault, None), &config.endpoints).await?;
    Ok(format!("{database} has version {version}"))
}
