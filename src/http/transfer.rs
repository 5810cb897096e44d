//! The routes that import and export.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot, watch};

use super::access::User;
use super::extract::Path;
use super::files::named;
use super::{App, AppState, shares};
use crate::chat::history::ImportReport;
use crate::chat::{Code, Failure};
use crate::files::Reader;
use crate::transfer::{self, Import, SCRATCH_PREFIX};

const MAX_UPLOAD_BYTES: u64 = 20_000_000_000;
const REPORT_INTERVAL: Duration = Duration::from_millis(200);

/// Those that this server is running, by user. An import ends early if its report is dropped.
#[derive(Default)]
pub struct Imports(Mutex<HashMap<String, watch::Receiver<ImportReport>>>);

impl Imports {
    pub fn call_off(&self) {
        self.0.lock().clear();
    }

    /// Uploads that a crash has left in the data folder.
    pub fn clear_leftovers(data_dir: &std::path::Path) {
        let entries = std::fs::read_dir(data_dir).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

/// It returns once the file has come, since a proxy would not wait for the whole import.
pub async fn import(State(app): AppState, User(user): User, body: Body) -> Result<StatusCode, Failure> {
    let busy = || Failure::new(Code::Conflict, "An import is running. Wait for it to end.");
    if app.store.import_report(&user).await?.is_some_and(|report| report.running) {
        return Err(busy());
    }
    let (file, reader) = (receive(&app, body).await?, Reader::new(app.config.program.clone()));
    match app.imports.0.lock().entry(user.clone()) {
        Entry::Occupied(_) => return Err(busy()),
        Entry::Vacant(place) => place
            .insert(Import::start(app.store.clone(), reader, &user, &app.config.data_dir, file).map_err(cannot_keep)?),
    };
    let (saved, is_saved) = oneshot::channel();
    tokio::spawn(save_reports(app, user, saved));
    let _ = is_saved.await;
    Ok(StatusCode::ACCEPTED)
}

/// Until the last is stored. `saved` is dropped after the first.
async fn save_reports(app: Arc<App>, user: String, saved: oneshot::Sender<()>) {
    let (mut saved, latest) = (Some(saved), || app.imports.0.lock().get(&user).map(|report| report.borrow().clone()));
    while let Some(report) = latest() {
        if app.store.save_import_report(&user, &report).await.is_ok() && !report.running {
            app.imports.0.lock().remove(&user);
            return;
        }
        saved.take();
        tokio::time::sleep(REPORT_INTERVAL).await;
    }
}

/// To disk, because a ZIP is read from its end.
async fn receive(app: &App, body: Body) -> Result<TempPath, Failure> {
    let (file, path) =
        NamedTempFile::with_prefix_in(SCRATCH_PREFIX, &app.config.data_dir).map_err(cannot_keep)?.into_parts();
    let (declared, mut received) = (body.size_hint().lower(), 0);
    let (mut file, mut chunks) =
        (tokio::io::BufWriter::with_capacity(1 << 20, tokio::fs::File::from_std(file)), body.into_data_stream());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Failure::new(Code::BadRequest, "The upload was broken off. Try again."))?;
        received += chunk.len() as u64;
        if declared.max(received) > MAX_UPLOAD_BYTES {
            let message = format!(
                "The file is over {} GB. Use `brooklet import` on the server.",
                MAX_UPLOAD_BYTES / 1_000_000_000
            );
            return Err(Failure::new(Code::TooLarge, message));
        }
        file.write_all(&chunk).await.map_err(cannot_keep)?;
    }
    file.flush().await.map(|()| path).map_err(cannot_keep)
}

fn cannot_keep(error: io::Error) -> Failure {
    Failure::new(
        Code::StorageFailed,
        format!("The file could not be kept: {}. Check the server's free disk space.", error.kind()),
    )
}

pub async fn progress(State(app): AppState, User(user): User) -> Result<Json<ImportReport>, Failure> {
    app.store
        .import_report(&user)
        .await?
        .map(Json)
        .ok_or_else(|| Failure::new(Code::NotFound, "No import has been started."))
}

pub async fn export(State(app): AppState, User(user): User) -> Response {
    let ((sender, mut chunks), runtime) = (mpsc::channel(4), tokio::runtime::Handle::current());
    tokio::task::spawn_blocking(move || {
        let written =
            transfer::export(&runtime, &app.store, &user, app.config.answers.reasoning, Chunks(sender.clone()));
        // It breaks the connection, so that a part is not taken for the whole.
        let _ = written.map_err(|error| sender.blocking_send(Err(io::Error::other(error))));
    });
    let name = named("attachment", &transfer::archive_name());
    // The encoding keeps it from being compressed again.
    let headers = [(CONTENT_TYPE, "application/zip"), (CONTENT_DISPOSITION, &name), (CONTENT_ENCODING, "identity")];
    (headers, Body::from_stream(stream::poll_fn(move |context| chunks.poll_recv(context)))).into_response()
}

struct Chunks(mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .blocking_send(Ok(Bytes::copy_from_slice(bytes)))
            .map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub async fn markdown(State(app): AppState, User(user): User, Path(id): Path<String>) -> Result<Response, Failure> {
    let (summary, messages) = shares::visible_branch(&app, &user, &id).await?;
    let name = named("attachment", &format!("{}.md", summary.title));
    let headers = [(CONTENT_TYPE, "text/markdown; charset=utf-8"), (CONTENT_DISPOSITION, &name)];
    Ok((headers, transfer::markdown(&summary.title, &messages)).into_response())
}
