//! A Redis of a test's own, on a Unix socket.

use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::until;

pub struct Redis {
    pub url: String,
    folder: TempDir,
    process: Option<Child>,
}

impl Redis {
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut redis = Self { url: format!("redis+unix://{}/socket", folder.path().display()), folder, process: None };
        redis.start().await;
        redis
    }

    /// It comes up empty.
    pub async fn start(&mut self) {
        let (mut command, socket) = (Command::new("redis-server"), self.folder.path().join("socket"));
        command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket).current_dir(&self.folder);
        self.process = Some(command.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap());
        until(async || tokio::net::UnixStream::connect(&socket).await.is_ok()).await;
    }

    pub async fn kill(&mut self) {
        self.process.take().unwrap().kill().await.unwrap();
    }
}
