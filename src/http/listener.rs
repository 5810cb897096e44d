//! Accepting connections, with TLS or without.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::serve::Listener;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tower::ServiceExt;

use crate::config::{Config, Tls};

const BACKLOG: u32 = 4096;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub struct Sockets {
    listener: TcpListener,
    stalled_client: Duration,
    certificate: Option<Certificate>,
    http1: Arc<Builder<TokioExecutor>>,
    http2: Arc<Builder<TokioExecutor>>,
}

#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

impl Sockets {
    pub fn bind(config: &Config) -> Result<Self> {
        let certificate = config.tls.as_ref().map(Certificate::load).transpose()?;
        let listener = listen(config.addr).map_err(|error| {
            let is_reserved = error.kind() == io::ErrorKind::PermissionDenied;
            let fix = if is_reserved { "a port from 1024" } else { "a free address of this machine" };
            anyhow!("cannot listen on {}: {error}. Set BROOKLET_ADDR to {fix}", config.addr)
        })?;
        // Without timers, a client that has vanished or sends half a request would keep its connection for ever.
        let mut http = Builder::new(TokioExecutor::new());
        http.http1().timer(TokioTimer::new()).header_read_timeout(config.idle_client);
        http.http2().timer(TokioTimer::new()).keep_alive_interval(config.idle_client);
        let (http1, http2) = (http.clone().http1_only().into(), http.http2_only().into());
        Ok(Self { listener, stalled_client: config.stalled_client, certificate, http1, http2 })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Until `stop` changes. Each connection has a copy of it, which it drops once it has finished its requests.
    pub async fn serve(mut self, router: Router, mut stop: watch::Receiver<()>) {
        loop {
            let own_stop = stop.clone();
            let (socket, peer) = tokio::select! {
                _ = stop.changed() => return,
                accepted = Listener::accept(&mut self.listener) => accepted,
            };
            // Nagle's algorithm would hold a small delta back. This fails only for a socket that is closed already.
            let _ = socket.set_nodelay(true);
            // A response is not polled while its socket is full, so only here can a client that reads nothing be dropped.
            let mut socket = TimeoutStream::new(socket);
            socket.set_write_timeout(Some(self.stalled_client));

            let caller = Caller { peer: Peer(peer.ip().to_canonical()), router: router.clone(), stop: own_stop };
            let (socket, http1, http2) = (Box::pin(socket), self.http1.clone(), self.http2.clone());
            let Some(certificate) = &mut self.certificate else {
                tokio::spawn(caller.serve(Box::pin(socket), http1));
                continue;
            };
            let handshake = timeout(HANDSHAKE_TIME, certificate.current().accept(socket));
            tokio::spawn(async move {
                let Ok(Ok(secured)) = handshake.await else { return };
                let http = if secured.get_ref().1.alpn_protocol() == Some(b"h2") { http2 } else { http1 };
                caller.serve(Box::pin(secured), http).await;
            });
        }
    }
}

fn listen(addr: SocketAddr) -> io::Result<TcpListener> {
    let socket = if addr.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets a restart take its port back. On Windows it would let another program take it too.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(addr)?;
    socket.listen(BACKLOG)
}

/// So that the binary has hyper's code once, for TLS and without.
trait Socket: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Socket for T {}

struct Caller {
    peer: Peer,
    router: Router,
    stop: watch::Receiver<()>,
}

impl Caller {
    async fn serve(self, socket: Pin<Box<dyn Socket>>, http: Arc<Builder<TokioExecutor>>) {
        let Self { peer, router, mut stop } = self;
        let service = router.map_request(move |mut request: Request<_>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            request
        });
        let mut connection = pin!(http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(service)));
        // An error here is the client's, and means only that it has gone.
        tokio::select! {
            _ = &mut connection => return,
            _ = stop.changed() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}

pub struct Certificate {
    files: Tls,
    modified: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub fn load(files: &Tls) -> Result<Self> {
        let modified = times_of(files);
        let chain = CertificateDer::pem_file_iter(&files.cert).and_then(Iterator::collect);
        let chain = chain.context("cannot read BROOKLET_TLS_CERT as PEM")?;
        let key = PrivateKeyDer::from_pem_file(&files.key)
            .context("cannot read BROOKLET_TLS_KEY as an unencrypted PEM key")?;
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?;
        let config = builder.with_no_client_auth().with_single_cert(chain, key);
        let mut config = config.context("BROOKLET_TLS_CERT must begin with the certificate of BROOKLET_TLS_KEY")?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self { files: files.clone(), modified, acceptor: Arc::new(config).into() })
    }

    /// Takes up a renewed certificate.
    fn current(&mut self) -> &TlsAcceptor {
        if std::mem::replace(&mut self.modified, times_of(&self.files)) != self.modified {
            match Self::load(&self.files) {
                Ok(renewed) => *self = renewed,
                Err(error) => tracing::warn!("the old certificate stays in use: {error:#}"),
            }
        }
        &self.acceptor
    }
}

fn times_of(files: &Tls) -> [Option<SystemTime>; 2] {
    [&files.cert, &files.key].map(|path| path.metadata().and_then(|file| file.modified()).ok())
}
