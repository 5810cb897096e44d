//! Fetches a model's files. A download goes on from where it was broken off, and is then checked.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::RANGE;
use reqwest::{Client, StatusCode};
use sha2::{Digest, Sha256};
use tokio::fs;
use tokio::io::AsyncWriteExt;
use url::Url;

use super::in_background;
use super::offers::{Offer, RemoteFile};
use crate::outbound::{cause_of, client_for};

const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// `progress` gets the bytes that are on disk so far.
pub async fn download(offer: &Offer, hub: &Url, folder: &Path, progress: impl Fn(u64)) -> Result<()> {
    let client = client_for(hub).read_timeout(LONGEST_SILENCE).build().map_err(unreachable)?;
    fs::create_dir_all(folder).await.with_context(|| format!("cannot create {}", folder.display()))?;
    let mut before = 0;
    for file in &offer.files {
        let base = hub.as_str().trim_end_matches('/');
        let url = format!("{base}/{}/resolve/{}/{}", offer.repository, offer.revision, file.name);
        let path = folder.join(file.name);
        let mut had = size_of(&path).await;
        while had < file.bytes {
            progress(before + had);
            let result = fetch_rest(&client, &url, file, &path, |bytes| progress(before + bytes)).await;
            let has = size_of(&path).await;
            // A connection that breaks is taken up again for as long as that gains anything.
            if has <= had {
                result?;
                bail!("the download of {} makes no progress. Try again later", file.name);
            }
            had = has;
        }
        before += file.bytes;
        progress(before);
        if checksum(path.clone()).await? != file.sha256 {
            fs::remove_file(&path).await?;
            bail!("{} is not the file that its publisher released, and was deleted. Try again", file.name);
        }
    }
    Ok(())
}

async fn fetch_rest(client: &Client, url: &str, file: &RemoteFile, path: &Path, progress: impl Fn(u64)) -> Result<()> {
    let mut written = size_of(path).await;
    let mut response = client.get(url).header(RANGE, format!("bytes={written}-")).send().await.map_err(unreachable)?;
    match response.status() {
        StatusCode::PARTIAL_CONTENT => {}
        // The server does not do ranges, and sends it all.
        StatusCode::OK => written = 0,
        status => bail!("the model hub answered {status} for {}. Try again later, or check HF_ENDPOINT", file.name),
    }
    let cannot_write = || format!("cannot write {}. Check the free disk space", path.display());
    let mut out = fs::File::options().create(true).append(true).open(path).await.with_context(cannot_write)?;
    out.set_len(written).await.with_context(cannot_write)?;
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        written += chunk.len() as u64;
        ensure!(written <= file.bytes, "the model hub sent more than {} holds. Check HF_ENDPOINT", file.name);
        out.write_all(&chunk).await.with_context(cannot_write)?;
        // Or the last write could land after the next try has measured the file.
        out.flush().await.with_context(cannot_write)?;
        progress(written);
    }
    Ok(())
}

async fn size_of(path: &Path) -> u64 {
    fs::metadata(path).await.map_or(0, |metadata| metadata.len())
}

async fn checksum(path: PathBuf) -> Result<String> {
    in_background(move || {
        let (mut file, mut digest, mut block) = (std::fs::File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
        while let length @ 1.. = file.read(&mut block)? {
            digest.update(&block[..length]);
        }
        Ok(hex::encode(digest.finalize()))
    })
    .await
}

fn unreachable(error: reqwest::Error) -> anyhow::Error {
    anyhow!("the connection to the model hub failed: {}. Try again; what has come so far is kept", cause_of(&error))
}
