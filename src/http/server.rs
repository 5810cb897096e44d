//! Puts the parts together, listens, and shuts down in order.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::Listener;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_io_timeout::TimeoutStream;

use super::App;
use super::transfer::Imports;
use crate::builtin::Library;
use crate::config::Config;
use crate::connections::{Connections, Vault};
use crate::files::Reader;
use crate::generation::Generations;
use crate::providers::Providers;
use crate::store::{Lease, Store};
use crate::tools::{Tools, Validator};

const BACKLOG: u32 = 4096;
/// How long viewers get to read their `done` at shutdown.
const LAST_BYTES: Duration = Duration::from_secs(1);

pub struct Server {
    /// Its `config.addr` is the address that was bound, where port 0 was asked for.
    pub app: Arc<App>,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<io::Result<()>>,
    housekeeping: JoinHandle<!>,
}

impl Server {
    pub async fn start(mut config: Config) -> Result<Self> {
        let listener = listen(config.addr).with_context(|| {
            format!("cannot listen on {}. Set BROOKLET_ADDR to a free address of this machine", config.addr)
        })?;
        config.addr = listener.local_addr()?;

        let lease = Lease::acquire(&config.data_dir)?;
        Imports::clear_leftovers(&config.data_dir);
        let store = Store::open(&config.data_dir).await?;
        let providers = Arc::new(Providers::new(config.providers.clone()));
        let vault = Vault::new(config.secret.clone(), &config.data_dir);
        let connections = Connections::open(providers.clone(), store.clone(), vault, &config.endpoints).await?;
        let library = Library::open(&config.data_dir, &config.builtin, providers.clone())?;
        let equipment =
            (Tools::start(&config.mcp, Validator::new(config.program.clone())), Reader::new(config.program.clone()));
        let generations = Generations::open(store.clone(), lease, providers, equipment, config.answers.clone()).await?;
        let leptos = leptos::config::get_config_from_str(include_str!("../../Leptos.toml"))?;
        // Fails only if it is set already.
        let _ = any_spawner::Executor::init_tokio();

        let listener = Sockets { listener, stalled_client: config.stalled_client };
        let app =
            Arc::new(App { config, store, generations, connections, library, leptos, imports: Imports::default() });
        let (stop, stopped) = oneshot::channel();
        let service = super::router(app.clone()).into_make_service();
        let serving = axum::serve(listener, service).with_graceful_shutdown(async { drop(stopped.await) });
        Ok(Self {
            housekeeping: tokio::spawn(app.store.clone().keep_house()),
            app,
            stop,
            serving: tokio::spawn(serving.into_future()),
        })
    }

    /// Keeps serving while answers drain, so that they can still be watched and stopped.
    pub async fn shut_down(self, time_is_up: impl Future<Output = ()>) {
        self.app.generations.drain(time_is_up).await;
        self.housekeeping.abort();
        self.app.imports.call_off();
        self.app.store.changes.close();
        drop(self.stop);
        let _ = tokio::join!(
            tokio::time::timeout(LAST_BYTES, self.serving),
            self.app.generations.tools.servers.shut_down()
        );
    }
}

fn listen(addr: SocketAddr) -> io::Result<TcpListener> {
    let socket = if addr.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets a restart take its port back. On Windows it would let another program take it too.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(addr)?;
    socket.listen(BACKLOG)
}

struct Sockets {
    listener: TcpListener,
    stalled_client: Duration,
}

impl Listener for Sockets {
    type Io = Pin<Box<TimeoutStream<TcpStream>>>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let (socket, peer) = Listener::accept(&mut self.listener).await;
        // Nagle's algorithm would hold a small delta back. This fails only for a socket that is closed already.
        let _ = socket.set_nodelay(true);
        // A response is not polled while its socket is full, so only here can a client that reads nothing be dropped.
        let mut socket = TimeoutStream::new(socket);
        socket.set_write_timeout(Some(self.stalled_client));
        (Box::pin(socket), peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
