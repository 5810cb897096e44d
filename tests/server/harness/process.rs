//! The `brooklet` binary, as a process of its own.

use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use super::{Client, Provider, environment, soon};

pub struct Home {
    pub provider: Provider,
    pub data: TempDir,
}

pub struct Process {
    pub child: Child,
    pub client: Client,
    pub link: String,
    _output: Lines<BufReader<ChildStdout>>,
}

impl Home {
    pub async fn new() -> Self {
        Self { provider: Provider::start().await, data: TempDir::new().unwrap() }
    }

    pub fn command(&self, settings: &[(&str, &str)]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_brooklet"));
        command.env_clear().envs(environment(&self.provider, &self.data, settings)).current_dir(&self.data);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub async fn serve(&self, settings: &[(&str, &str)]) -> Process {
        Process::start(self.command(settings)).await
    }

    /// Gives whether it succeeded, and all that it printed.
    pub async fn run(&self, settings: &[(&str, &str)], arguments: &[&str]) -> (bool, String) {
        let output = soon(self.command(settings).args(arguments).output()).await.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }
}

impl Process {
    pub async fn start(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        loop {
            if let Some(link) = soon(output.next_line()).await.unwrap().unwrap().trim().strip_prefix("Open ") {
                let client = Client::new(link.split("/sign-in#").next().unwrap());
                return Process { child, client, link: link.into(), _output: output };
            }
        }
    }

    pub async fn terminate(&self) {
        self.signal("TERM").await;
    }

    pub async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    /// Gives the log.
    pub async fn exits_cleanly(self) -> String {
        let output = soon(self.child.wait_with_output()).await.unwrap();
        assert_eq!(output.status.code(), Some(0));
        String::from_utf8(output.stderr).unwrap()
    }
}
