//! The files of the next message. Each is uploaded as soon as it is chosen, so a problem shows before sending.

use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::Blob;

use super::{Session, drafts};
use crate::chat::{FileInfo, TEMPORARY};
use crate::ui::{api, browser};

#[derive(Clone, PartialEq)]
pub struct Upload {
    pub key: String,
    pub name: String,
    pub stage: Stage,
    /// The text of a long paste, which can be put back.
    pub pasted: Option<String>,
    /// An upload goes on while another chat is open.
    chat: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Stage {
    /// In percent. At 100 the server is reading it.
    Sending(u32),
    Ready(FileInfo),
    Failed(api::Error),
}

impl Upload {
    pub fn file(&self) -> Option<&FileInfo> {
        if let Stage::Ready(file) = &self.stage { Some(file) } else { None }
    }
}

impl Session {
    /// Those of the open chat. Reactive.
    pub fn uploads_here(self) -> Vec<Upload> {
        self.chat.track();
        self.wants_temporary.track();
        let chat = self.draft_id();
        self.uploads.read().iter().filter(|upload| upload.chat == chat).cloned().collect()
    }

    /// Whether a new chat had files before it was made temporary, or ceased to be. Reactive.
    pub fn has_left_uploads(self) -> bool {
        let other = (!self.wants_temporary.get()).then_some(TEMPORARY);
        let is_left = |upload: &Upload| upload.chat.as_deref() == other;
        self.chat.read().is_none() && self.uploads_here().is_empty() && self.uploads.read().iter().any(is_left)
    }

    pub fn attach(self, name: String, body: Blob, pasted: Option<String>) {
        let (key, is_temporary) = (browser::random_id(), untrack(|| self.is_temporary()));
        let upload =
            Upload { key: key.clone(), name: name.clone(), stage: Stage::Sending(0), pasted, chat: self.draft_id() };
        self.uploads.write().push(upload);
        spawn_local(async move {
            let own_key = key.clone();
            let goes_on = move |percent| self.advance(&own_key, Stage::Sending(percent));
            let result = if body.size() > FileInfo::MAX_BYTES as f64 {
                Err(api::Error::Refused(FileInfo::too_large()))
            } else {
                api::upload_file(&name, is_temporary, &body, Box::new(goes_on)).await
            };
            let stage = result.clone().map_or_else(Stage::Failed, Stage::Ready);
            if let (false, Ok(file)) = (self.advance(&key, stage), result) {
                let _ = api::discard_file(&file.id).await;
            }
        });
    }

    pub fn detach(self, upload: &Upload) {
        self.forget(std::slice::from_ref(upload));
        if let Some(id) = upload.file().map(|file| file.id.clone()) {
            // If this fails, the file expires.
            spawn_local(async move { drop(api::discard_file(&id).await) });
        }
    }

    /// Once a message is stored. What was attached meanwhile to a new chat belongs to the chat that it has become.
    pub fn finish_sending(self, sent: &[Upload], before: Option<&str>, after: &str) {
        self.forget(sent);
        let later = drafts::load_files(before);
        drafts::change_files(before, &Vec::clear);
        drafts::change_files(Some(after), &|files| files.extend(later.clone()));
        for upload in self.uploads.write().iter_mut().filter(|upload| upload.chat.as_deref() == before) {
            upload.chat = Some(after.into());
        }
    }

    /// Takes up the files of this chat's draft.
    pub(super) fn recall_files(self) {
        let (chat, mut uploads) = (self.draft_id(), self.uploads.write());
        for file in drafts::load_files(chat.as_deref()) {
            if !uploads.iter().any(|upload| upload.file() == Some(&file)) {
                let (key, name) = (file.id.clone(), file.name.clone());
                uploads.push(Upload { key, name, stage: Stage::Ready(file), pasted: None, chat: chat.clone() });
            }
        }
    }

    /// Says whether the upload is still wanted.
    fn advance(self, key: &str, stage: Stage) -> bool {
        let mut uploads = self.uploads.write();
        let Some(upload) = uploads.iter_mut().find(|upload| upload.key == key) else { return false };
        upload.stage = stage;
        if let Some(file) = upload.file() {
            drafts::change_files(upload.chat.as_deref(), &|files| files.push(file.clone()));
        }
        true
    }

    fn forget(self, gone: &[Upload]) {
        for upload in gone {
            self.uploads.write().retain(|other| other.key != upload.key);
            drafts::change_files(upload.chat.as_deref(), &|files| files.retain(|file| Some(file) != upload.file()));
        }
    }
}
