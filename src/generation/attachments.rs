//! Which of a chat's files a model gets, and in what form.

use super::Generations;
use super::backoff::is_refusal;
use crate::chat::{Code, Failure, FileInfo, FileKind, Message, ModelInfo, Obstacle, Role};
use crate::providers::{Connection, Content, Contents};

/// For the images and PDFs of one request. As base64 they then stay under every vendor's limit.
const MAX_WHOLE_BYTES: u64 = 14_000_000;
const MAX_PICTURES: u64 = 100;
/// In a refusal of an image. The last is from servers that take no list as a message's content.
const BLIND: [&str; 4] = ["image", "vision", "multimodal", "string"];

impl Generations {
    pub(super) async fn files_named(&self, user: &str, ids: &[String]) -> Result<Vec<FileInfo>, Failure> {
        if ids.len() > FileInfo::MAX_PER_MESSAGE {
            let message = format!("A message takes at most {} files. Send them in several.", FileInfo::MAX_PER_MESSAGE);
            return Err(Failure::new(Code::TooLarge, message));
        }
        let mut files = Vec::new();
        for id in ids {
            files.push(self.store.file_info(user, id).await?);
        }
        Ok(files)
    }

    /// Also says how many were left out. The newest files have the first claim to room.
    pub(super) async fn load_files(
        &self,
        user: &str,
        wanted: Vec<Option<FileInfo>>,
        model: &ModelInfo,
    ) -> Result<(Contents, usize), Failure> {
        let (mut contents, mut room, mut left_out) = (Contents::new(), Room::default(), 0);
        for file in wanted.into_iter().rev() {
            let content = match &file {
                Some(file) if contents.contains_key(&file.id) => continue,
                Some(file) if file.goes_whole_to(model) && room.takes(file) => {
                    let (media_type, bytes) = self.store.file_data(user, &file.id).await?;
                    Content::whole(file, media_type, &bytes)
                }
                Some(file) if file.text_bytes > 0 => Content::Text(self.store.file_text(user, &file.id).await?),
                _ => {
                    left_out += 1;
                    continue;
                }
            };
            contents.extend(file.map(|file| (file.id, content)));
        }
        Ok((contents, left_out))
    }
}

/// The files of a branch in order, with `None` for an image that it is not safe to send.
///
/// A model that cannot see refuses a whole chat for one image. So where it is not known whether it can, it gets only
/// the images that the user has attached since it last refused one.
pub(super) fn wanted(
    history: &[Message],
    answer: &Message,
    connection: &Connection,
    model: &ModelInfo,
) -> Vec<Option<FileInfo>> {
    let refused_an_image = |answer: &Message| {
        let error =
            answer.outcome.as_ref().and_then(|outcome| outcome.error.as_ref()).filter(|error| is_refusal(error));
        let said = error.map_or_default(|error| error.message.to_lowercase());
        answer.author() == (&connection.id, &model.id) && BLIND.iter().any(|word| said.contains(word))
    };
    let last_refusal = history.iter().rposition(refused_an_image);
    let takes_tools_images =
        connection.endpoint.as_ref().is_none_or(|endpoint| !endpoint.preset.quirks.no_user_after_tool);
    let mut files = Vec::new();
    for (index, message) in history.iter().chain([answer]).enumerate() {
        let is_safe = match message.role {
            Role::User => model.vision.is_some() || Some(index) > last_refusal,
            Role::Assistant => model.vision.is_some() && takes_tools_images,
        };
        files.extend(message.files().map(|file| (is_safe || file.kind != FileKind::Image).then(|| file.clone())));
    }
    files
}

/// Refuses the files of a new message unless the model can be given them all.
pub(super) fn check(files: &[FileInfo], model: &ModelInfo) -> Result<(), Failure> {
    let (id, mut room) = (&model.id, Room::default());
    let tokens = files.iter().map(FileInfo::tokens).sum::<u64>();
    for file in files.iter().rev().filter(|file| file.kind != FileKind::Other) {
        let name = &file.name;
        let is_lost = !(file.goes_whole_to(model) && room.takes(file)) && file.text_bytes == 0;
        let (code, message) = match (file.obstacle_for(model), model.context) {
            (Some(Obstacle::NoVision), _) => {
                (Code::UnsupportedFile, format!("{id} cannot see images. Pick another model, or remove {name}."))
            }
            (Some(Obstacle::OnlyScans), _) => (
                Code::UnsupportedFile,
                format!("{name} has only scanned pages, which {id} cannot read. Pick a model that takes PDFs."),
            ),
            (_, Some(context)) if tokens > context => (
                Code::TooLarge,
                format!(
                    "The files come to about {tokens} tokens, and {id} takes {context}. Attach less, or pick a larger model."
                ),
            ),
            _ if is_lost => (
                Code::TooLarge,
                format!(
                    "The images and scans come to over {} MB or {MAX_PICTURES} pages. Send fewer at once.",
                    MAX_WHOLE_BYTES / 1_000_000
                ),
            ),
            _ => continue,
        };
        return Err(Failure::new(code, message));
    }
    Ok(())
}

#[derive(Default)]
struct Room {
    bytes: u64,
    pictures: u64,
}

impl Room {
    fn takes(&mut self, file: &FileInfo) -> bool {
        let (bytes, pictures) = (self.bytes + file.bytes, self.pictures + file.pictures);
        let fits = bytes <= MAX_WHOLE_BYTES && pictures <= MAX_PICTURES;
        if fits {
            *self = Self { bytes, pictures };
        }
        fits
    }
}
