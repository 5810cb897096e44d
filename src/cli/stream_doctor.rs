//! `brooklet doctor URL`: reads the test stream as a browser would, and says what is in its way.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use flate2::write::MultiGzDecoder;
use reqwest::header::{self, HeaderName};
use reqwest::{Response, Version};
use serde_json::Value;
use url::Url;

use super::say;
use crate::chat::one_line;
use crate::chat::probe::{self, Observation, Observer};
use crate::outbound;
use crate::ui::parts::{Words, verdicts};

const TIMELINE_WIDTH: u32 = 50;

pub async fn examine(url: &Url) -> Result<()> {
    let url = url.join(probe::PATH)?;
    let (origin, limit) = (url.origin().ascii_serialization(), Duration::from_millis(probe::TIME_LIMIT_MS.into()));
    say(format!(
        "Asking {origin} for {} events, {} ms apart, and then a heartbeat's silence.",
        probe::TICKS,
        probe::PACE_MS
    ))?;
    let client = outbound::client_for(&url).redirect(reqwest::redirect::Policy::none()).timeout(limit).build()?;
    let start = Instant::now();
    let response = client.get(url).header(header::ACCEPT_ENCODING, "gzip").send().await;
    let response = response.map_err(|error| anyhow!("could not reach {origin}: {}", outbound::cause_of(&error)))?;
    let seen = observe(checked(response).await?, start).await?;

    let span_ms = seen.arrivals_ms.iter().copied().fold(probe::TICKS * probe::PACE_MS, u32::max);
    say("\n  written   arrived")?;
    for (number, arrived) in (0..).zip(&seen.arrivals_ms) {
        let indent = (arrived * TIMELINE_WIDTH / span_ms) as usize;
        say(format!("{:>6} ms {arrived:>6} ms  |{:indent$}*", number * probe::PACE_MS, ""))?;
    }
    let verdicts = verdicts(Words::ENGLISH, &seen);
    verdicts.iter().try_for_each(|(text, _)| say(format!("\n{text}")))?;
    ensure!(verdicts.iter().all(|(_, is_fault)| !is_fault), "streams do not pass well through {origin}");
    Ok(())
}

/// Unless something other than the test stream has come.
async fn checked(response: Response) -> Result<Response> {
    let (status, target) = (response.status(), header_of(&response, header::LOCATION));
    if status.is_success() && header_of(&response, header::CONTENT_TYPE).starts_with("text/event-stream") {
        return Ok(response);
    }
    ensure!(!status.is_redirection(), "it redirects to {target}. Give the address at which Brooklet itself answers");
    // A refusal may come compressed.
    let (encoding, body) = (header_of(&response, header::CONTENT_ENCODING), response.bytes().await.unwrap_or_default());
    let said: Value = serde_json::from_slice(&Unpacker::new(&encoding).unpack(&body)?).unwrap_or_default();
    match said["error"]["message"].as_str() {
        Some(message) => bail!("it answered {status}: {}", one_line(message, 300)),
        None => bail!(
            "it answered {status}, and not with the test stream. Check the address, and that the proxy reaches Brooklet"
        ),
    }
}

async fn observe(mut response: Response, start: Instant) -> Result<Observation> {
    let (mut observer, elapsed_ms) = (Observer::default(), || start.elapsed().as_millis() as u32);
    observer.seen.protocol = if response.version() >= Version::HTTP_2 { "h2" } else { "http/1.1" }.into();
    observer.seen.encoding = header_of(&response, header::CONTENT_ENCODING);
    let mut unpacker = Unpacker::new(&observer.seen.encoding);
    while observer.seen.arrivals_ms.len() <= probe::TICKS as usize
        && let Ok(Some(bytes)) = response.chunk().await
    {
        observer.receive(&unpacker.unpack(&bytes)?, elapsed_ms());
    }
    Ok(Observation { ended_ms: elapsed_ms(), ..observer.seen })
}

/// Ours, since reqwest's own would hide that the stream was compressed.
struct Unpacker(Option<MultiGzDecoder<Vec<u8>>>);

impl Unpacker {
    fn new(encoding: &str) -> Self {
        Self((encoding == "gzip").then(|| MultiGzDecoder::new(Vec::new())))
    }

    fn unpack(&mut self, bytes: &[u8]) -> Result<Vec<u8>> {
        let Some(gzip) = &mut self.0 else { return Ok(bytes.into()) };
        gzip.write_all(bytes).and_then(|()| gzip.flush())?;
        Ok(std::mem::take(gzip.get_mut()))
    }
}

fn header_of(response: &Response, name: HeaderName) -> String {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().into()
}
