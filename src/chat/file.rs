//! A file in a chat: an attachment, or an image from a tool. Its bytes are in the store.

use serde::{Deserialize, Serialize};

use super::{Code, Failure, ModelInfo, Usage};

/// About what the vendors count for an image at full size, or for the picture of a page.
const IMAGE_TOKENS: u64 = 1600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Image,
    Pdf,
    Text,
    /// One from an import that cannot be read. It can be downloaded, and a model is told its name.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileInfo {
    pub id: String,
    pub name: String,
    pub kind: FileKind,
    /// As it is stored.
    pub bytes: u64,
    /// Zero for an image, and for a PDF that has only scans.
    pub text_bytes: u64,
    /// How many pictures it is to a model that takes the file itself. Zero if it can go only as text.
    pub pictures: u64,
}

/// Why a model cannot be given a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    NoVision,
    OnlyScans,
    TooLong,
}

impl FileInfo {
    pub const MAX_BYTES: usize = 25_000_000;
    pub const MAX_PER_MESSAGE: usize = 20;

    pub fn too_large() -> Failure {
        Failure::new(
            Code::TooLarge,
            format!("The file is over {} MB. Attach a part of it.", Self::MAX_BYTES / 1_000_000),
        )
    }

    /// Whether the model gets the file itself, and not its text.
    pub fn goes_whole_to(&self, model: &ModelInfo) -> bool {
        match self.kind {
            FileKind::Image => model.vision != Some(false),
            FileKind::Pdf => self.pictures > 0 && model.pdf == Some(true),
            FileKind::Text | FileKind::Other => false,
        }
    }

    pub fn tokens(&self) -> u64 {
        if self.text_bytes > 0 { Usage::tokens_in(self.text_bytes as usize) } else { self.pictures * IMAGE_TOKENS }
    }

    /// Of a PDF that it gets whole, a model is charged for both the text and the pages.
    pub fn tokens_if_whole(&self) -> u64 {
        Usage::tokens_in(self.text_bytes as usize) + self.pictures * IMAGE_TOKENS
    }

    pub fn obstacle_for(&self, model: &ModelInfo) -> Option<Obstacle> {
        if self.kind != FileKind::Other && self.text_bytes == 0 && !self.goes_whole_to(model) {
            return Some(if self.kind == FileKind::Image { Obstacle::NoVision } else { Obstacle::OnlyScans });
        }
        model.context.filter(|&context| self.tokens() > context).map(|_| Obstacle::TooLong)
    }
}
