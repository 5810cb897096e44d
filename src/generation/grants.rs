//! Which models and MCP servers a user has.

use std::sync::Arc;
use std::time::Duration;

use super::Generations;
use crate::chat::team::{Account, Unit};
use crate::chat::{Catalog, Code, ConnectionInfo, Failure, Price, Setup};
use crate::providers::{Connection, Facts};
use crate::store::now_ms;

const LIST_WAIT: Duration = Duration::from_secs(10);

impl Generations {
    /// The user's part of the connections, with their tools.
    pub async fn catalog(&self, account: &Account, connections: Vec<ConnectionInfo>) -> Result<Catalog, Failure> {
        let mut servers = self.tools.servers.info(&self.allowed_tools(&account.id).await?);
        servers.retain(|server| account.may_use_server(&server.name));
        Ok(Catalog { connections: granted(account, connections), tools: self.tools.built_in_names(), servers })
    }

    /// For a user whose account has changed. A tool call may wait for days, and must not outlive its grant.
    pub async fn stop_ungranted(&self, account: &Account) -> Result<(), Failure> {
        let is_granted = |Setup { connection, model, tools, .. }: &Setup| {
            account.may_use_model(connection, model) && tools.iter().all(|name| self.may_use_tool(account, name))
        };
        let spent = self.store.spent(&account.id, account.allowance.budget_period, now_ms()).await?;
        let has_nothing = account.disabled || account.allowance.is_used_up(spent);
        self.stop_all(&account.id, |answer| has_nothing || !is_granted(&answer.setup)).await
    }

    pub(super) fn may_use_tool(&self, account: &Account, name: &str) -> bool {
        self.tools.servers.server_of(name).is_none_or(|server| account.may_use_server(server))
    }

    /// What is not named is the default, or else the first that the user may use.
    pub(super) async fn pick_model(
        &self,
        account: &Account,
        connection_id: Option<&str>,
        model: Option<String>,
    ) -> Result<(Arc<Connection>, String), Failure> {
        let mut all = self.providers.all().into_iter();
        let first = all.find(|connection| account.may_use_connection(&connection.id)).map(|found| found.id.clone());
        let connection = self.providers.connection(connection_id.or(first.as_deref()))?;
        let is_named = model.is_some();
        let mut model = match model {
            Some(model) => model,
            None => connection.default_model().await?,
        };
        if !is_named && !account.may_use_model(&connection.id, &model) {
            let listed = granted(account, self.providers.refreshed(LIST_WAIT).await);
            let own = listed.into_iter().find(|listed| listed.id == connection.id);
            model = own.and_then(|own| own.models.into_iter().next()).map_or(model, |first| first.id);
        }
        if !account.may_use_model(&connection.id, &model) {
            let message = format!("You may not use {}:{model}. Pick another model, or ask an admin.", connection.id);
            return Err(Failure::new(Code::NotAllowed, message));
        }
        if account.allowance.budget.is_some() {
            price_for(account, &model, &connection.facts(&model).await)?;
        }
        Ok((connection, model))
    }
}

/// A budget in money cannot be kept at an unknown price.
pub(super) fn price_for(account: &Account, model: &str, facts: &Facts) -> Result<Price, Failure> {
    let known = facts.price.or((account.allowance.budget_unit == Unit::Tokens).then(Price::default));
    known.ok_or_else(|| {
        let advice = "Pick another model, or ask an admin to give it a price in brooklet.toml.";
        Failure::new(Code::NotAllowed, format!("Your budget is in dollars, and {model} has no known price. {advice}"))
    })
}

fn granted(account: &Account, mut connections: Vec<ConnectionInfo>) -> Vec<ConnectionInfo> {
    connections.retain(|connection| account.may_use_connection(&connection.id));
    for ConnectionInfo { id, models, .. } in &mut connections {
        models.retain(|model| account.may_use_model(id, &model.id));
    }
    connections
}
