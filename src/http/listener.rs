//! Accepting connections, with TLS or without.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::config::{Config, Tls};

const BACKLOG: u32 = 4096;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub trait Socket: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Socket for T {}

type Io = Pin<Box<dyn Socket>>;

pub struct Sockets {
    listener: TcpListener,
    stalled_client: Duration,
    certificate: Option<Certificate>,
    /// Each on its own, so that a slow one keeps no other waiting.
    handshakes: JoinSet<Option<(Io, SocketAddr)>>,
}

#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

impl Sockets {
    pub fn bind(config: &Config) -> Result<Self> {
        let certificate = config.tls.as_ref().map(Certificate::load).transpose()?;
        let listener = listen(config.addr).with_context(|| {
            format!("cannot listen on {}. Set BROOKLET_ADDR to a free address of this machine", config.addr)
        })?;
        Ok(Self { listener, stalled_client: config.stalled_client, certificate, handshakes: JoinSet::new() })
    }
}

fn listen(addr: SocketAddr) -> io::Result<TcpListener> {
    let socket = if addr.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets a restart take its port back. On Windows it would let another program take it too.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(addr)?;
    socket.listen(BACKLOG)
}

impl Listener for Sockets {
    type Io = Io;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (socket, peer) = tokio::select! {
                Some(done) = self.handshakes.join_next() => match done {
                    Ok(Some(secured)) => return secured,
                    _ => continue,
                },
                accepted = Listener::accept(&mut self.listener) => accepted,
            };
            // Nagle's algorithm would hold a small delta back. This fails only for a socket that is closed already.
            let _ = socket.set_nodelay(true);
            // A response is not polled while its socket is full, so only here can a client that reads nothing be dropped.
            let mut socket = TimeoutStream::new(socket);
            socket.set_write_timeout(Some(self.stalled_client));
            let Some(certificate) = &mut self.certificate else { return (Box::pin(socket), peer) };
            let handshake = timeout(HANDSHAKE_TIME, certificate.current().accept(Box::pin(socket)));
            self.handshakes.spawn(async move { Some((Box::pin(handshake.await.ok()?.ok()?) as Self::Io, peer)) });
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Connected<IncomingStream<'_, Sockets>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Sockets>) -> Self {
        Self(stream.remote_addr().ip().to_canonical())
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
