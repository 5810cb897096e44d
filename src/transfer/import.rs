//! One import, on a thread of its own. It stores a few chats at a time, so that chatting goes on meanwhile.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::draft::{Attachment, Content, first};
use super::elements::{Element, Elements};
use super::package::Package;
use super::tree::derived_id;
use super::{archive, bounds, edits, formats, tree};
use crate::chat::history::{ImportReport, Profile};
use crate::chat::team::Rules;
use crate::chat::{Code, Conversation, Failure, FileInfo, Part, one_line};
use crate::files::Reader;
use crate::store::{Added, Store, now_ms};

/// For parsing and dropping the deepest chat that is taken. Only what is used counts as memory.
const STACK_BYTES: usize = 256 << 20;
/// How the names of files begin that are in the data folder only for an import.
pub const SCRATCH_PREFIX: &str = ".importing-";
const BATCH_BYTES: usize = 512 << 10;
const PROBLEMS_NAMED: usize = 100;

pub struct Import {
    runtime: Handle,
    store: Store,
    reader: Reader,
    user: String,
    /// Where a ZIP inside the ZIP is unpacked.
    scratch: PathBuf,
    report: watch::Sender<ImportReport>,
    batch: Vec<Conversation>,
    batch_bytes: usize,
    /// How many elements were of a format that we know.
    recognised: usize,
    rules: Rules,
}

impl Import {
    /// `file` is dropped at the end. The import ends early if nobody holds the report.
    pub fn start(
        store: Store,
        reader: Reader,
        user: &str,
        scratch: &Path,
        file: impl AsRef<Path> + Send + 'static,
    ) -> io::Result<watch::Receiver<ImportReport>> {
        let (report, progress) = watch::channel(ImportReport { running: true, ..ImportReport::default() });
        let (runtime, user, scratch) = (Handle::current(), user.into(), scratch.into());
        let mut import = Self {
            runtime,
            store,
            reader,
            user,
            scratch,
            report,
            batch: Vec::new(),
            batch_bytes: 0,
            recognised: 0,
            rules: Rules::default(),
        };
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| import.run(file.as_ref())));
            let error = result.map_or(Some("Brooklet hit a bug. The log has the details".into()), |result| {
                result.err().map(|error| format!("{error:#}"))
            });
            drop(file);
            import.report.send_modify(|report| (report.running, report.error) = (false, error));
        })?;
        Ok(progress)
    }

    fn run(&mut self, path: &Path) -> Result<()> {
        self.rules = self.runtime.block_on(self.store.rules())?;
        let mut file = BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?);
        let result = if io::BufRead::fill_buf(&mut file)?.starts_with(b"PK") {
            self.read_zip(path, true)
        } else {
            self.expect(file.get_ref().metadata()?.len());
            self.read_json(file, "", &mut None)
        };
        // What came before a fault is kept.
        self.flush().and(result)?;
        self.runtime.block_on(self.store.update_statistics())?;
        ensure!(
            self.recognised > 0 || self.report.borrow().skipped > 0,
            "it has no chats from ChatGPT, Claude, Open WebUI, LibreChat or Brooklet. Give the ZIP or the UTF-8 JSON that they export"
        );
        Ok(())
    }

    fn read_zip(&mut self, path: &Path, is_outermost: bool) -> Result<()> {
        let (mut package, mut assets) = (Package::open(path)?, Some(Package::open(path)?));
        let mut entries = package.entries.clone();
        entries.retain(|entry| match entry.name.to_lowercase().rsplit_once('.') {
            Some((name, "zip")) => is_outermost && name.starts_with("conversations"),
            other => matches!(other, Some((_, "json"))),
        });
        for entry in entries.iter().filter(|entry| !entry.name.to_lowercase().ends_with(".zip")) {
            self.expect(entry.bytes);
        }
        for entry in entries {
            let result = package.read(&entry).and_then(|mut content| {
                if !entry.name.to_lowercase().ends_with(".zip") {
                    return self.read_json(content, &entry.name, &mut assets);
                }
                let mut inner = tempfile::NamedTempFile::with_prefix_in(SCRATCH_PREFIX, &self.scratch)?;
                io::copy(&mut content, &mut inner)?;
                self.read_zip(inner.path(), false)
            });
            match result {
                Err(error) if !error.is::<Failure>() => self.skip(format!("The rest of {}: {error:#}", entry.name)),
                other => other?,
            }
        }
        Ok(())
    }

    /// An export has other JSON files too, such as the account's. What is in one without any chat is no problem.
    fn read_json(&mut self, content: impl Read, name: &str, assets: &mut Option<Package>) -> Result<()> {
        let mut elements = Elements::new(BufReader::with_capacity(1 << 16, content));
        let (recognised, mut doubts, mut doubt_count, mut number) = (self.recognised, Vec::new(), 0, 0);
        if !elements.is_json()? {
            return Ok(());
        }
        let mut is_damaged = false;
        while let Some(Element { value, bytes, depth }) = elements.next()? {
            if self.report.is_closed() {
                bail!(Failure::new(Code::ShuttingDown, "it was called off"));
            }
            number += 1;
            self.report.send_modify(|report| report.read_bytes += bytes as u64);
            let title = value.as_ref().map_or_default(|chat| {
                one_line(first([&chat["title"], &chat["name"], &chat["chat"]["summary"]["title"]]), 60)
            });
            is_damaged |= value.is_err();
            let before = self.recognised;
            if let Err(reason) = match value {
                Ok(value) => self.take(value, depth, assets)?,
                Err(reason) => Err(reason),
            } {
                let problem = format!("{}: {reason}", [format!("Chat {number}"), title].join(" ").trim_end());
                if self.recognised > before {
                    self.skip(problem);
                } else {
                    doubt_count += 1;
                    doubts.extend((doubts.len() < PROBLEMS_NAMED).then_some(problem));
                }
            }
            self.batch_bytes += bytes;
            if self.batch_bytes >= BATCH_BYTES {
                self.flush()?;
            }
        }
        let is_meant_for_chats = name.is_empty() || name.to_lowercase().starts_with("conversations");
        if self.recognised > recognised || is_damaged && is_meant_for_chats {
            self.report.send_modify(|report| report.skipped += doubt_count - doubts.len());
            doubts.into_iter().for_each(|problem| self.skip(problem));
        }
        Ok(())
    }

    /// The inner error says why this one chat is skipped.
    fn take(
        &mut self,
        value: Value,
        depth: usize,
        assets: &mut Option<Package>,
    ) -> Result<Result<(), String>, Failure> {
        let chat = if archive::is_ours(&value) {
            self.recognised += 1;
            match archive::read(value, depth) {
                Ok(archive::Read::Chat(chat)) => Ok(self.adopt(chat, assets)?),
                Ok(archive::Read::Profile(profile)) => return self.add_profile(profile),
                Err(reason) => Err(reason),
            }
        } else if let Some(mut draft) = formats::read(&value) {
            drop(value);
            let id = tree::chat_id(&self.user, &draft);
            tree::hold_places(&id, &mut draft, &self.runtime.block_on(self.store.message_ids(&id))?);
            self.recognised += 1;
            let mut failure = None;
            let mut store_file = |file: &Attachment| {
                self.add_file(file, None, assets).unwrap_or_else(|error| failure.replace(error).and(None))
            };
            let chat = tree::build(&self.user, &draft, &mut store_file);
            failure.map_or(Ok(chat), Err)?
        } else {
            Err("it has no messages in a form that Brooklet knows".into())
        };
        let checked = chat.and_then(|chat| match self.rules.keeps_from(now_ms()) {
            Some(oldest) if chat.summary.updated_at < oldest => {
                Err("it is older than chats are kept on this server".into())
            }
            _ => bounds::check_shape(&chat).map(|()| chat),
        });
        let mut chat = match checked {
            Ok(chat) => chat,
            Err(reason) => return Ok(Err(reason)),
        };
        let stored = self.runtime.block_on(self.store.parts_by_id(&chat.summary.id))?;
        edits::keep_both(&mut chat, stored);
        self.batch.push(chat);
        Ok(Ok(()))
    }

    /// A chat from our own archive keeps its ids, unless another user here has any.
    fn adopt(&self, mut chat: Conversation, assets: &mut Option<Package>) -> Result<Conversation, Failure> {
        let file_id = |file: &FileInfo| {
            uuid::Uuid::try_parse(&file.id).map_or_else(|_| derived_id(&[&self.user, &file.id]), |id| id.to_string())
        };
        let inner = chat.messages.iter().flat_map(|message| message.files().map(file_id).chain([message.id.clone()]));
        let ids: Vec<_> = inner.chain([chat.summary.id.clone()]).collect();
        let is_taken = self.runtime.block_on(self.store.is_anothers(&self.user, &ids))?;
        let own =
            |id: &mut String| *id = if is_taken && !id.is_empty() { derived_id(&[&self.user, id]) } else { id.clone() };
        [&mut chat.summary.id, &mut chat.summary.current_id].into_iter().for_each(own);
        for message in &mut chat.messages {
            [&mut message.id, &mut message.conversation_id].into_iter().chain(&mut message.parent_id).for_each(own);
            let mut restore = |file: &FileInfo| {
                let mut id = file_id(file);
                own(&mut id);
                self.add_file(
                    &Attachment { name: file.name.clone(), content: Content::Asset(file.id.clone()) },
                    Some(id),
                    assets,
                )
            };
            for part in &mut message.parts {
                match part {
                    Part::File(file) => *part = restore(file)?.map_or_else(|| tree::missing(&file.name), Part::File),
                    Part::ToolResult(result) => {
                        result.images = result
                            .images
                            .iter()
                            .filter_map(|file| restore(file).transpose())
                            .collect::<Result<_, _>>()?
                    }
                    _ => {}
                }
            }
        }
        Ok(chat)
    }

    /// `None` if it is missing, or too large. Only a file from our own archive comes with an id.
    fn add_file(
        &self,
        file: &Attachment,
        own_id: Option<String>,
        assets: &mut Option<Package>,
    ) -> Result<Option<FileInfo>, Failure> {
        let (user, is_ours) = (&*self.user, own_id.is_some());
        let id = own_id.unwrap_or_else(|| match &file.content {
            Content::Asset(id) => derived_id(&[user, id]),
            Content::Inline(bytes) => derived_id(&[user, &file.name, &hex::encode(Sha256::digest(bytes))]),
            Content::Absent => String::new(),
        });
        if let Ok(known) = self.runtime.block_on(self.store.file_info(user, &id)) {
            return Ok(Some(known));
        }
        let bytes = match &file.content {
            Content::Asset(id) => assets.as_mut().and_then(|package| package.asset(id, FileInfo::MAX_BYTES)),
            Content::Inline(bytes) => Some(bytes.to_vec()),
            Content::Absent => None,
        };
        self.runtime.block_on(async {
            let read = match bytes {
                Some(bytes) => self.reader.import(id, &file.name, bytes, is_ours).await.ok(),
                None => None,
            };
            let Some(read) = read else {
                self.report.send_modify(|report| report.missing_files += 1);
                return Ok(None);
            };
            self.store.add_file(user, read, None).await.map(Some)
        })
    }

    /// What the user has here already stays.
    fn add_profile(&self, profile: Profile) -> Result<Result<(), String>, Failure> {
        let added = self.runtime.block_on(async {
            let known = self.store.profile(&self.user).await?;
            for preset in
                profile.presets.iter().filter(|preset| known.presets.iter().all(|known| known.name != preset.name))
            {
                self.store.save_preset(&self.user, preset).await?;
            }
            if known.instructions.is_empty() {
                self.store.set_instructions(&self.user, &profile.instructions).await
            } else {
                Ok(())
            }
        });
        match added {
            Err(refusal) if refusal.code != Code::StorageFailed => Ok(Err(refusal.message)),
            other => other.map(Ok),
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        for added in self.runtime.block_on(self.store.add_chats(&self.user, std::mem::take(&mut self.batch)))? {
            self.report.send_modify(|report| match added {
                Added::Chat => report.imported += 1,
                Added::Messages => report.updated += 1,
                Added::Nothing => report.unchanged += 1,
            });
        }
        Ok(self.runtime.block_on(self.store.index_all())?)
    }

    fn expect(&self, bytes: u64) {
        self.report.send_modify(|report| report.total_bytes += bytes);
    }

    fn skip(&self, problem: String) {
        self.report.send_modify(|report| {
            report.skipped += 1;
            report.problems.extend((report.problems.len() < PROBLEMS_NAMED).then_some(problem));
        });
    }
}
