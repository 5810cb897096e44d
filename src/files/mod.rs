//! Makes files fit to store and to give to a model. Images and PDFs are decoded only in a child process.

mod image;
mod pdf;
mod text;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::chat::{Code, Failure, FileInfo, FileKind};
use crate::confined::{Confined, Job, MEMORY_LIMIT, Trouble};
use crate::store::StoredFile;

const MAX_NAME_BYTES: usize = 200;
/// About a million tokens.
pub const MAX_TEXT_BYTES: usize = 4_000_000;
pub(crate) const JOB: Job = Job { name: "read-file", time_limit: Duration::from_secs(30), work: decode };

/// What has been made of a file's bytes.
#[derive(Serialize, Deserialize)]
struct Reading {
    kind: FileKind,
    media_type: String,
    text: String,
    pictures: u64,
    /// To be stored in place of the bytes that came, unless it is empty.
    #[serde(skip)]
    converted: Vec<u8>,
}

pub struct Reader(Confined);

impl Reader {
    /// `program` is our own binary.
    pub fn new(program: PathBuf) -> Self {
        Self(Confined::new(&JOB, program))
    }

    pub async fn read_image(&self, id: String, name: &str, bytes: Vec<u8>) -> Result<StoredFile, Failure> {
        if !image::is_image(&bytes) {
            return Err(unsupported("The file is not PNG, JPEG, GIF or WebP."));
        }
        self.read(id, name, bytes).await
    }

    /// For a file from an export, which is kept even if it cannot be read.
    /// An image from one of our own archives is fit already, and writing it anew would blur it.
    pub async fn import(&self, id: String, name: &str, bytes: Vec<u8>, is_ours: bool) -> Result<StoredFile, Failure> {
        let reading = match image::type_if_fit(&bytes).filter(|_| is_ours) {
            Some(media_type) => Reading { pictures: 1, ..Reading::as_it_is(FileKind::Image, media_type) },
            None => match self.reading(&bytes).await {
                Err(failure) if failure.code != Code::Internal => {
                    Reading::as_it_is(FileKind::Other, "application/octet-stream")
                }
                reading => reading?,
            },
        };
        Ok(reading.into_file(id, name, bytes))
    }

    pub async fn read(&self, id: String, name: &str, bytes: Vec<u8>) -> Result<StoredFile, Failure> {
        Ok(self.reading(&bytes).await?.into_file(id, name, bytes))
    }

    /// A file's kind is told from its bytes, never from its name.
    async fn reading(&self, bytes: &[u8]) -> Result<Reading, Failure> {
        let reading = if image::is_image(bytes) || pdf::is_pdf(bytes) {
            self.0.run(bytes).await.map_err(explain).and_then(|output| decoded(&output))
        } else {
            text::read(bytes)
        };
        reading.map_err(|failure| Failure { message: format!("The file {}", failure.message), ..failure })
    }
}

impl Reading {
    fn as_it_is(kind: FileKind, media_type: &str) -> Self {
        Self { kind, media_type: media_type.into(), text: String::new(), pictures: 0, converted: Vec::new() }
    }

    fn into_file(self, id: String, name: &str, bytes: Vec<u8>) -> StoredFile {
        let Self { kind, media_type, text, pictures, converted } = self;
        let data = if converted.is_empty() { bytes } else { converted };
        let (name, bytes, text_bytes) = (tidy(name), data.len() as u64, text.len() as u64);
        StoredFile { info: FileInfo { id, name, kind, bytes, text_bytes, pictures }, media_type, data, text }
    }
}

/// In the child. It writes a line of JSON, and then the converted bytes.
fn decode(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let verdict = if pdf::is_pdf(&bytes) { pdf::read(bytes) } else { image::read(&bytes) };
    Ok([serde_json::to_vec(&verdict)?, verdict.map_or_default(|reading| reading.converted)].join(&b'\n'))
}

fn decoded(output: &[u8]) -> Result<Reading, Failure> {
    let mut pieces = output.splitn(2, |&byte| byte == b'\n');
    let verdict: Result<Reading, Failure> =
        serde_json::from_slice(pieces.next().unwrap_or_default()).map_err(|_| explain(Trouble::Died))?;
    Ok(Reading { converted: pieces.next().unwrap_or_default().into(), ..verdict? })
}

fn explain(trouble: Trouble) -> Failure {
    match trouble {
        Trouble::NotStarted => Failure::new(Code::Internal, "could not be read. The server's log has the cause."),
        Trouble::TookTooLong => {
            Failure::new(Code::TooLarge, format!("took over {:?} to read. Attach a part of it.", JOB.time_limit))
        }
        Trouble::Died => {
            unsupported(format!("is damaged, or needs over {} GiB of memory to read.", MEMORY_LIMIT >> 30))
        }
    }
}

/// Its message follows "The file".
fn unsupported(message: impl Into<String>) -> Failure {
    Failure::new(Code::UnsupportedFile, message)
}

fn too_much_text() -> Failure {
    Failure::new(Code::TooLarge, format!("has over {} MB of text. Attach a part of it.", MAX_TEXT_BYTES / 1_000_000))
}

/// Without folders, and without the characters that could hide its true ending.
fn tidy(name: &str) -> String {
    let is_hidden = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().replace(is_hidden, "");
    match name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim() {
        "" => "file".into(),
        name => name.into(),
    }
}
