//! Runs work on untrusted input in a child process, so that the input can cost no more than that process.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

pub const MEMORY_LIMIT: u64 = 1 << 30;
/// Of each job. A child may take a core, and its `MEMORY_LIMIT`.
const CHILDREN_AT_ONCE: usize = 2;

/// A hidden subcommand of our own binary, from bytes to bytes.
pub struct Job {
    pub name: &'static str,
    pub time_limit: Duration,
    pub work: fn(Vec<u8>) -> io::Result<Vec<u8>>,
}

pub struct Confined {
    job: &'static Job,
    program: PathBuf,
    turns: Semaphore,
}

pub enum Trouble {
    /// The cause is in the log.
    NotStarted,
    TookTooLong,
    /// It ran out of memory or stack, or panicked.
    Died,
}

impl Confined {
    pub fn new(job: &'static Job, program: PathBuf) -> Self {
        Self { job, program, turns: Semaphore::new(CHILDREN_AT_ONCE) }
    }

    /// Dropping this kills the child.
    pub async fn run(&self, input: &[u8]) -> Result<Vec<u8>, Trouble> {
        let _turn = self.turns.acquire().await;
        let mut command = Command::new(&self.program);
        command.arg(self.job.name).env_clear().kill_on_drop(true);
        // A panic's message may quote the input.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| {
            tracing::error!(%error, job = self.job.name, "could not start a child of our own binary");
            Trouble::NotStarted
        })?;
        let exchange = async {
            if let Some(mut stdin) = child.stdin.take() {
                // If it has died, its status says so.
                let _ = stdin.write_all(input).await;
            }
            child.wait_with_output().await
        };
        let output = tokio::time::timeout(self.job.time_limit, exchange).await.map_err(|_| Trouble::TookTooLong)?;
        output.ok().filter(|output| output.status.success()).map(|output| output.stdout).ok_or(Trouble::Died)
    }
}

impl Job {
    /// The child's side.
    pub fn main(&self) -> io::Result<()> {
        #[cfg(unix)]
        self.set_limits();
        let mut input = Vec::new();
        io::stdin().read_to_end(&mut input)?;
        io::stdout().write_all(&(self.work)(input)?).and_then(|()| io::stdout().flush())
    }

    /// One can fail only if a lower limit is in force, or the system has none of that kind.
    #[cfg(unix)]
    fn set_limits(&self) {
        use rlimit::Resource;
        // This one ends a child whose server has been killed.
        let cpu_seconds = 2 * self.time_limit.as_secs();
        for (resource, limit) in [(Resource::AS, MEMORY_LIMIT), (Resource::CPU, cpu_seconds), (Resource::CORE, 0)] {
            let _ = resource.set(limit, limit);
        }
    }
}
