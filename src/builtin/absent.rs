//! Takes the place of this module in a build without the `builtin` feature, where there is never a library.

mod settings;

use std::path::Path;
use std::sync::Arc;

pub use settings::Settings;

use crate::chat::Failure;
use crate::chat::connecting::Shelf;
use crate::providers::Providers;

pub enum Library {}

impl Library {
    pub fn open(_: &Path, settings: &Settings, _: Arc<Providers>) -> anyhow::Result<Option<Arc<Self>>> {
        anyhow::ensure!(settings.source.is_none(), "BROOKLET_BUILTIN needs a build with the `builtin` feature");
        Ok(None)
    }

    pub fn shelf(&self) -> Shelf {
        match *self {}
    }

    pub fn install(&self, _: &str) -> Result<(), Failure> {
        match *self {}
    }

    pub async fn cancel(&self) {}

    pub fn remove(&self, _: &str) -> Result<(), Failure> {
        match *self {}
    }
}
