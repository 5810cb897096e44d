//! A model's file, and the names of what it holds.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};

pub const ARCHITECTURE: &str = "general.architecture";
pub const TEMPLATE: &str = "tokenizer.chat_template";
pub const TOKENIZER_JSON: &str = "tokenizer.huggingface.json";
pub const BOS: &str = "tokenizer.ggml.bos_token_id";
pub const EOS: &str = "tokenizer.ggml.eos_token_id";
pub const ROPE_FACTORS: &str = "rope_freqs.weight";
// These follow the architecture's name and a dot.
pub const LAYERS: &str = "block_count";
pub const HEADS: &str = "attention.head_count";
pub const KV_HEADS: &str = "attention.head_count_kv";
pub const CONTEXT: &str = "context_length";
pub const ROPE_BASE: &str = "rope.freq_base";
pub const EPSILON: &str = "attention.layer_norm_rms_epsilon";

pub const USE_A_SERVER: &str = "Run it with llama.cpp or Ollama, and connect that";
pub const NO_TEMPLATE: &str = "it has no chat template. Choose a model that is tuned for chat";

/// Beyond this, a CPU takes minutes to read a chat, and the attention cache outgrows the model.
const MAX_CONTEXT: usize = 8192;
/// All of it is read into the server's memory.
const MAX_FILE_BYTES: u64 = 10 << 30;

/// They differ in a few optional tensors, which the network takes as it finds them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    Llama,
    Qwen,
}

impl Architecture {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "llama" => Ok(Self::Llama),
            "qwen2" | "qwen3" => Ok(Self::Qwen),
            _ => bail!("its architecture is {name:?}, and only llama, qwen2 and qwen3 are built in. {USE_A_SERVER}"),
        }
    }

    /// Whether positions turn neighbouring numbers of a head together, and not its two halves.
    pub fn rotates_pairs(self) -> bool {
        self == Self::Llama
    }
}

pub fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_FILE_BYTES, "it is over {} GiB. {USE_A_SERVER}", MAX_FILE_BYTES >> 30);
    Ok(())
}

pub struct ModelFile {
    pub path: PathBuf,
    pub architecture: Architecture,
    content: Content,
    reader: BufReader<File>,
}

impl ModelFile {
    /// Reads only the header.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        check_size(file.metadata()?.len())?;
        let mut reader = BufReader::new(file);
        // candle's own words would be a magic number, and perhaps a backtrace.
        let content = Content::read(&mut reader).ok();
        let content =
            content.with_context(|| format!("it is not a GGUF file that can be read here. {USE_A_SERVER}"))?;
        let name = content.metadata.get(ARCHITECTURE).and_then(|name| name.to_string().ok());
        Ok(Self {
            path: path.into(),
            architecture: Architecture::named(name.map_or("", |name| name))?,
            content,
            reader,
        })
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        Some(self.get(key)?.to_string().ok()?)
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self.get(key).and_then(|value| value.to_vec().ok()).map_or(&[], |list| list)
    }

    /// One of the architecture's own values.
    pub fn own(&self, key: &str) -> Option<&Value> {
        self.get(&format!("{}.{key}", self.text(ARCHITECTURE)?))
    }

    pub fn count(&self, key: &str) -> Result<usize> {
        let count = self.own(key).and_then(|value| value.to_u64().ok()).filter(|&count| count > 0);
        Ok(count.with_context(|| format!("it has no {key}"))? as usize)
    }

    pub fn context(&self) -> Result<usize> {
        Ok(self.count(CONTEXT)?.min(MAX_CONTEXT))
    }

    /// Each tensor is given once.
    pub fn take(&mut self, name: &str) -> Result<Option<QTensor>> {
        let Some(info) = self.content.tensor_infos.remove(name) else { return Ok(None) };
        let tensor = info.read(&mut self.reader, self.content.tensor_data_offset, &Device::Cpu);
        tensor.map(Some).context("it is damaged or cut short. Download it again")
    }

    /// A tensor that is left over is a part of the network that we would leave out.
    pub fn check_all_taken(&self) -> Result<()> {
        let left = self.content.tensor_infos.keys().filter(|name| !name.ends_with("inv_freq")).min();
        left.map_or(Ok(()), |name| bail!("its tensor {name:?} is not supported. {USE_A_SERVER}"))
    }
}
