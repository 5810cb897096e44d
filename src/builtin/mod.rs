//! Small models that run inside the server, on the CPU. Nothing is downloaded or loaded until it is asked for.

mod backend;
mod convert;
mod download;
mod engine;
mod folder;
mod gguf;
mod install;
mod matrix;
mod model;
mod network;
mod offers;
mod settings;
mod template;
mod vocabulary;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use url::Url;

use backend::Local;
use engine::Engine;
use folder::Folder;
use install::{Job, Source};
use offers::{OFFERS, Offer};

pub use settings::Settings;

use crate::chat::connecting::{BUILTIN, Shelf, ShelfItem};
use crate::chat::{Code, Failure};
use crate::providers::Providers;

/// The installed models. They are a connection for as long as there is one of them.
pub struct Library {
    folder: Folder,
    hub: Url,
    providers: Arc<Providers>,
    engine: Arc<Engine>,
    /// The one that the settings name. Otherwise the newest is the default.
    preferred: Option<String>,
    /// The installation that is running, or has failed.
    job: Mutex<Option<Arc<Job>>>,
}

impl Library {
    /// Begins to install the model that the settings name, if it is not there yet.
    pub fn open(data_dir: &Path, settings: &Settings, providers: Arc<Providers>) -> Result<Option<Arc<Self>>> {
        let source =
            settings.source.as_deref().map(Source::parse).transpose().context("bad value for BROOKLET_BUILTIN")?;
        let library = Arc::new(Self {
            folder: Folder(data_dir.join("models")),
            hub: settings.hub.clone(),
            providers,
            engine: Arc::new(Engine::new(settings.idle)),
            preferred: source.as_ref().map(Source::id),
            job: Mutex::default(),
        });
        library.publish();
        if let Some(source) = source.filter(|source| !source.is_current(&library.folder)) {
            library.start(source)?;
        }
        Ok(Some(library))
    }

    pub fn shelf(&self) -> Shelf {
        // The job is read first: once it is gone, its model is in the folder.
        let job = self.job.lock().as_ref().map(|job| job.status.lock().clone());
        let installed = self.folder.installed();
        let item = |id: &str, name: &str, download_bytes| {
            let installed = installed.iter().any(|model| model.id == id);
            ShelfItem { id: id.into(), name: name.into(), download_bytes, installed }
        };
        let offers = OFFERS.iter().map(|offer| item(offer.id, offer.name, Some(offer.bytes())));
        let own = installed.iter().filter(|model| Offer::named(&model.id).is_none());
        Shelf { models: offers.chain(own.map(|model| item(&model.id, &model.id, None))).collect(), job }
    }

    /// Returns once it has begun.
    pub fn install(self: &Arc<Self>, source: &str) -> Result<(), Failure> {
        self.start(Source::parse(source).map_err(|error| cannot_install(Code::BadRequest, &error))?)
    }

    /// What has been downloaded is kept, for the next try.
    pub async fn cancel(&self) {
        let Some(job) = self.job.lock().clone() else { return };
        let _ = job.cancelled.set(());
        job.ended.wait().await;
        self.job.lock().take_if(|current| Arc::ptr_eq(current, &job));
    }

    pub fn remove(&self, id: &str) -> Result<(), Failure> {
        if !self.folder.installed().iter().any(|model| model.id == id) {
            return Err(Failure::not_found("model"));
        }
        let removed = self.folder.remove(id);
        self.publish();
        removed.map_err(|error| Failure::new(Code::StorageFailed, format!("Its file could not be deleted: {error}.")))
    }

    fn start(self: &Arc<Self>, source: Source) -> Result<(), Failure> {
        let mut current = self.job.lock();
        if current.as_ref().is_some_and(|job| !job.ended.initialized()) {
            return Err(Failure::new(Code::Conflict, "Another model is being installed. Wait for it, or cancel it."));
        }
        let (library, job) = (self.clone(), current.insert(Arc::new(Job::new(&source))).clone());
        tokio::spawn(async move {
            let id = source.id();
            match job.clone().run(source, library.folder.clone(), &library.hub).await {
                Ok(()) => {
                    library.publish();
                    *library.job.lock() = None;
                    tracing::info!("{id} is ready");
                }
                Err(_) if job.cancelled.initialized() => {}
                Err(error) => {
                    tracing::warn!("{id} could not be installed: {error:#}");
                    job.status.lock().error = Some(cannot_install(Code::ProviderError, &error));
                }
            }
            let _ = job.ended.set(());
        });
        Ok(())
    }

    fn publish(&self) {
        let mut models = self.folder.installed();
        models.sort_by_key(|model| Some(&model.id) != self.preferred.as_ref());
        let Some(default) = models.first().map(|model| model.id.clone()) else { return self.providers.remove(BUILTIN) };
        let backend = Arc::new(Local { models, engine: self.engine.clone() });
        self.providers.put(self.providers.built_in(backend, default));
    }
}

fn cannot_install(code: Code, error: &anyhow::Error) -> Failure {
    Failure::new(code, format!("The model cannot be installed: {error:#}."))
}

/// Runs heavy work below the priority of the threads that serve streams. Candle's own threads inherit that.
fn spawn_politely(work: impl FnOnce() + Send + 'static) {
    let spawned = std::thread::Builder::new().name("builtin".into()).spawn(|| {
        // Elsewhere, this would lower the whole process.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
        work();
        release_memory();
    });
    if let Err(error) = spawned {
        tracing::error!(%error, "could not start a thread for the built-in model");
    }
}

/// glibc keeps what is freed in small pieces, which is most of a model, until it is told to give it back.
fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    let _ = unsafe { libc::malloc_trim(0) };
}

/// On a thread of its own, which a shutdown does not wait for.
async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, result) = oneshot::channel();
    spawn_politely(|| drop(sender.send(work())));
    result.await.ok().context("the file is damaged")?
}
