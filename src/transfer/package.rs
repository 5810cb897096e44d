//! The ZIP that an export comes in.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

pub const MAX_UNPACKED_BYTES: u64 = 50_000_000_000;

pub struct Package {
    zip: ZipArchive<BufReader<File>>,
    /// By their names, without folders. Nothing is ever written under such a name.
    by_name: BTreeMap<String, Entry>,
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub bytes: u64,
    index: usize,
}

impl Package {
    pub fn open(path: &Path) -> Result<Self> {
        let mut zip = ZipArchive::new(BufReader::new(File::open(path)?))
            .context("the ZIP is damaged, or was cut. Download it again")?;
        let mut entries = Vec::new();
        for index in 0..zip.len() {
            let file = zip.by_index_raw(index)?;
            let name =
                String::from_utf8_lossy(file.name_raw()).rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
            // macOS adds a twin of each file.
            if !name.is_empty() && !name.starts_with("._") {
                entries.push(Entry { name, bytes: file.size(), index });
            }
        }
        let unpacked = entries.iter().fold(0, |sum: u64, entry| sum.saturating_add(entry.bytes));
        ensure!(unpacked <= MAX_UNPACKED_BYTES, "the ZIP unpacks to over {} GB", MAX_UNPACKED_BYTES / 1_000_000_000);
        let by_name = entries.iter().map(|entry| (entry.name.clone(), entry.clone())).collect();
        Ok(Self { zip, by_name, entries })
    }

    /// No more than the ZIP says it has, and one byte to reach its end, where the checksum is compared.
    pub fn read(&mut self, entry: &Entry) -> Result<impl Read + use<'_>> {
        Ok(self
            .zip
            .by_index(entry.index)
            .with_context(|| format!("{} cannot be unpacked", entry.name))?
            .take(entry.bytes + 1))
    }

    /// The file whose name is this id, with or without more after it: `file-1.dat`, `file-1-photo.png`.
    pub fn asset(&mut self, id: &str, max_bytes: usize) -> Option<Vec<u8>> {
        let named =
            self.by_name.range(id.to_owned()..).map_while(|(name, entry)| Some((name.strip_prefix(id)?, entry)));
        let (_, entry) = named.take(10).find(|(rest, _)| !id.is_empty() && !rest.starts_with(char::is_alphanumeric))?;
        let (entry, mut bytes) = (Some(entry.clone()).filter(|entry| entry.bytes <= max_bytes as u64)?, Vec::new());
        self.read(&entry).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
