//! The connections that the owner adds, changes and removes while the server runs.

mod form;
mod vault;

use std::sync::Arc;

use tokio::sync::Mutex;

pub use vault::{SECRET_FILE, Vault};

use crate::bus::{Bus, Signal};
use crate::chat::connecting::{Connected, ConnectionRequest, ConnectionRow, PresetInfo};
use crate::chat::{Code, Failure};
use crate::providers::{Connection, Endpoint, Preset, Providers};
use crate::store::{SavedConnection, Store};

const MAX_OF_A_KIND: usize = 50;

pub struct Connections {
    providers: Arc<Providers>,
    store: Store,
    vault: Vault,
    bus: Option<Bus>,
    /// The saved ones that are in use. Its lock makes changes take turns, so that store and providers agree.
    changing: Mutex<Vec<SavedConnection>>,
}

impl Connections {
    /// Puts those from the settings in use, then the saved ones. Contacts none of them.
    pub async fn open(
        providers: Arc<Providers>,
        store: Store,
        (vault, bus): (Vault, Option<Bus>),
        fixed: &[Endpoint],
    ) -> Result<Self, Failure> {
        fixed.iter().for_each(|endpoint| providers.put(providers.remote(endpoint.clone())));
        let connections = Self { providers, store, vault, bus, changing: Mutex::default() };
        connections.load_saved().await.map(|()| connections)
    }

    /// Takes up what has changed in the store, where another replica may have written.
    pub async fn load_saved(&self) -> Result<(), Failure> {
        let mut known = self.changing.lock().await;
        let saved = self.store.connections().await?;
        let is_fixed = |id: &str| self.find(id).is_ok() && self.saved(id).is_err();
        for gone in known.iter().filter(|old| !is_fixed(&old.id) && saved.iter().all(|new| new.id != old.id)) {
            self.providers.remove(&gone.id);
        }
        for new in saved.iter().filter(|new| !known.contains(new)) {
            match self.restore(new.clone()) {
                _ if is_fixed(&new.id) => {
                    tracing::warn!(new.id, "the settings have a connection with this id, so the saved one is not used");
                }
                Some(endpoint) => self.providers.put(self.providers.remote(endpoint)),
                None => tracing::warn!(new.id, "this version cannot read a saved connection"),
            }
        }
        *known = saved;
        Ok(())
    }

    pub fn rows(&self) -> Vec<ConnectionRow> {
        let row = |connection: Arc<Connection>| {
            let endpoint = connection.endpoint.as_ref()?;
            Some(ConnectionRow {
                id: connection.id.clone(),
                name: connection.name.clone(),
                preset: endpoint.preset.id.clone(),
                url: endpoint.settings.is_none().then(|| endpoint.base_url.to_string()),
                model: endpoint.default_model.clone(),
                has_key: endpoint.key.is_some(),
            })
        };
        self.providers.all().into_iter().filter_map(row).collect()
    }

    pub fn presets() -> Vec<PresetInfo> {
        let info = |preset: &Preset| PresetInfo {
            id: preset.id.clone(),
            name: preset.name.clone(),
            local: preset.local,
            url: preset.url.clone().unwrap_or_default(),
            example_url: preset.example_url.clone(),
            needs_model: preset.unlisted,
        };
        Preset::all().iter().map(info).collect()
    }

    /// Saves it only if it passes its test.
    pub async fn add(&self, request: &ConnectionRequest) -> Result<Connected, Failure> {
        let mut known = self.changing.lock().await;
        let (kind, taken) = (&form::preset(request)?.id, self.providers.all());
        let mut ids =
            (1..=MAX_OF_A_KIND).map(|number| if number == 1 { kind.clone() } else { format!("{kind}-{number}") });
        let id = ids.find(|id| taken.iter().all(|connection| connection.id != *id)).ok_or_else(|| {
            Failure::new(Code::BadRequest, format!("There are {MAX_OF_A_KIND} connections of this kind. Remove one."))
        })?;
        self.test_and_save(form::endpoint(id, request, None)?, &mut known).await
    }

    pub async fn change(&self, id: &str, request: &ConnectionRequest) -> Result<Connected, Failure> {
        let mut known = self.changing.lock().await;
        self.test_and_save(form::endpoint(id.into(), request, Some(&self.saved(id)?))?, &mut known).await
    }

    /// Answers that are running on it go on.
    pub async fn remove(&self, id: &str) -> Result<(), Failure> {
        let mut known = self.changing.lock().await;
        self.saved(id)?;
        self.store.delete_connection(id).await?;
        known.retain(|old| old.id != id);
        self.providers.remove(id);
        self.tell_replicas();
        Ok(())
    }

    pub async fn test(&self, id: &str) -> Result<Connected, Failure> {
        self.find(id)?.test().await
    }

    async fn test_and_save(&self, endpoint: Endpoint, known: &mut Vec<SavedConnection>) -> Result<Connected, Failure> {
        if endpoint.key.is_some() && self.bus.is_some() && !self.vault.is_shared() {
            let message = "The other replicas could not read this key. Give them all the same BROOKLET_SECRET first.";
            return Err(Failure::new(Code::BadRequest, message));
        }
        let connection = self.providers.remote(endpoint.clone());
        let connected = connection.test().await?;
        let Endpoint { id, preset, base_url, key, default_model, .. } = endpoint;
        let sealed_key = key.map(|key| self.vault.seal(&key, &binding(&id, base_url.as_str()))).transpose();
        let sealed_key = sealed_key.map_err(|error| {
            Failure::new(Code::StorageFailed, format!("The key could not be encrypted: {error:#}."))
        })?;
        let (preset, url) = (preset.id.clone(), base_url.into());
        let saved = SavedConnection { id, preset, url, sealed_key, default_model };
        self.store.save_connection(saved.clone()).await?;
        known.retain(|old| old.id != saved.id);
        known.push(saved);
        self.providers.put(connection);
        self.tell_replicas();
        Ok(connected)
    }

    fn tell_replicas(&self) {
        self.bus.as_ref().inspect(|bus| bus.tell_all(Signal::ConnectionsChanged));
    }

    fn restore(&self, saved: SavedConnection) -> Option<Endpoint> {
        let key = saved.sealed_key.and_then(|sealed| {
            let key = self.vault.open(&sealed, &binding(&saved.id, &saved.url));
            if key.is_none() {
                tracing::warn!(saved.id, "a saved key does not open with this secret. Enter it again at /setup");
            }
            key
        });
        let endpoint = Endpoint::new(saved.id, Preset::named(&saved.preset)?, saved.url.parse().ok()?, key);
        Some(Endpoint { default_model: saved.default_model, ..endpoint })
    }

    fn find(&self, id: &str) -> Result<Arc<Connection>, Failure> {
        self.providers.connection(Some(id)).map_err(|_| Failure::not_found("connection"))
    }

    fn saved(&self, id: &str) -> Result<Endpoint, Failure> {
        self.find(id)?.endpoint.clone().filter(|endpoint| endpoint.settings.is_none()).ok_or_else(|| {
            Failure::new(Code::Conflict, "This connection was not saved here. Change it in the server's settings.")
        })
    }
}

/// A key opens only for the address that it was saved with, even if the database has been edited.
fn binding(id: &str, url: &str) -> String {
    format!("{id} {url}")
}
