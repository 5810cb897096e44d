//! Puts the parts together, serves, and shuts down in order.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::listener::Sockets;
use super::transfer::Imports;
use super::{App, health};
use crate::builtin::Library;
use crate::bus::{Bus, Signal};
use crate::config::Config;
use crate::connections::{Connections, Vault};
use crate::files::Reader;
use crate::generation::Generations;
use crate::providers::Providers;
use crate::replicas;
use crate::store::{FolderLock, Location, Store};
use crate::tools::{Tools, Validator};

/// How long viewers get to read their `done` at shutdown.
const LAST_BYTES: Duration = Duration::from_secs(1);

pub struct Server {
    /// Its `config.addr` is the address that was bound, where port 0 was asked for.
    pub app: Arc<App>,
    tools: Arc<Tools>,
    /// Its receivers are the listener and the open connections.
    stop: watch::Sender<()>,
    chores: JoinSet<()>,
    _lock: Option<FolderLock>,
}

impl Server {
    pub async fn start(mut config: Config) -> Result<Self> {
        let listener = Sockets::bind(&config)?;
        config.addr = listener.address()?;

        // Replicas on one machine may share a folder.
        let is_shared = matches!(config.database, Location::Postgres(_));
        let lock =
            FolderLock::acquire(&config.data_dir).map(Some).or_else(|error| is_shared.then_some(None).ok_or(error))?;
        if lock.is_some() {
            Imports::clear_leftovers(&config.data_dir);
        }
        let store = Store::open(&config.database, lock.as_ref()).await?;
        let (bus, signals) = match &config.redis {
            Some(url) => Some(Bus::connect(url, store.server_id.clone()).await?).unzip(),
            None => (None, None),
        };
        if let Some(bus) = bus.clone() {
            store.changes.relay_to(move |user| bus.tell_all(Signal::ChatsChanged { user: user.into() }));
        }

        let providers = Arc::new(Providers::new(config.providers.clone()));
        let sharing = (Vault::new(config.secret.clone(), &config.data_dir), bus.clone());
        let connections =
            Arc::new(Connections::open(providers.clone(), store.clone(), sharing, &config.endpoints).await?);
        let library = Library::open(&config.data_dir, &config.builtin, providers.clone())?;
        if is_shared {
            replicas::join(&store, bus.is_some()).await?;
        }
        let tools = Arc::new(Tools::start(&config.mcp, Validator::new(config.program.clone())));
        let files = Arc::new(Reader::new(config.program.clone()));
        let (equipment, policy) = ((tools.clone(), files.clone()), config.answers.clone());
        let generations = Generations::open(store.clone(), bus, providers.clone(), equipment, policy).await?;
        let mut chores = JoinSet::new();
        chores.spawn(store.clone().keep_house());
        if is_shared {
            replicas::take_part(&mut chores, (&store, &generations, &connections), signals);
        }

        let leptos = leptos::config::get_config_from_str(include_str!("../../Leptos.toml"))?;
        // Fails only if it is set already.
        let _ = any_spawner::Executor::init_tokio();
        let (imports, probes) = (Imports::default(), Arc::new(Semaphore::new(health::MAX_PROBES)));
        let app = Arc::new(App {
            config,
            store,
            generations,
            providers,
            connections,
            files,
            library,
            leptos,
            imports,
            probes,
        });
        let (stop, stopped) = watch::channel(());
        tokio::spawn(listener.serve(super::router(app.clone()), stopped));
        Ok(Self { app, tools, stop, chores, _lock: lock })
    }

    /// Keeps serving while answers drain, so that they can still be watched and stopped.
    pub async fn shut_down(mut self, time_is_up: impl Future<Output = ()>) {
        let App { generations, store, config, .. } = &*self.app;
        generations.drain(time_is_up).await;
        self.chores.shutdown().await;
        self.app.imports.call_off();
        store.changes.close();
        self.stop.send_replace(());
        let leave = async {
            if let Location::Postgres(_) = config.database {
                let _ = timeout(LAST_BYTES, store.end_lease()).await;
            }
        };
        let _ = tokio::join!(timeout(LAST_BYTES, self.stop.closed()), self.tools.servers.shut_down(), leave);
    }
}
