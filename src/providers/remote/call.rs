//! One streaming request to a provider. Dropping it closes the connection at once.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, Response};

use super::Remote;
use crate::chat::{Code, Failure, Usage};
use crate::providers::{Call, Decoder, Output, Prompt, Report};

/// About 700,000 tokens with their framing. Ends a stream that is endless but holds no text.
const MAX_STREAM_BYTES: usize = 256 << 20;

pub struct RemoteCall {
    remote: Arc<Remote>,
    model: String,
    path: String,
    body: Vec<u8>,
    response: Option<Response>,
    decoder: Decoder,
    stream_bytes: usize,
    /// These stand in for a missing usage report.
    input_bytes: usize,
    output_bytes: usize,
}

impl Call for RemoteCall {
    fn read<'a>(&'a mut self, out: &'a mut Vec<Output>) -> BoxFuture<'a, Result<bool, Failure>> {
        Box::pin(async {
            let known = out.len();
            let result = self.read_chunk(out).await;
            self.output_bytes += out[known..].iter().map(Output::size).sum::<usize>();
            result.map_err(|failure| self.remote.explain(failure, &self.model))
        })
    }

    fn close(self: Box<Self>, out: &mut Vec<Output>) -> Report {
        let has_finished = self.decoder.has_finished();
        let mut report = self.decoder.close(out);
        let estimate = Usage::estimate(self.input_bytes, self.output_bytes);
        report.usage = Some(match report.usage {
            Some(usage) if has_finished => usage,
            // What is reported early has the input right, but not all the output.
            Some(usage) => {
                Usage { output_tokens: usage.output_tokens.max(estimate.output_tokens), estimated: true, ..usage }
            }
            None => estimate,
        });
        report
    }
}

impl RemoteCall {
    pub fn new(remote: Arc<Remote>, prompt: &Prompt) -> Self {
        let (protocol, quirks) = (remote.endpoint.protocol(), remote.endpoint.preset.quirks);
        let (path, body) = protocol.request(prompt, quirks);
        let (body, model, decoder) = (body.to_string().into_bytes(), prompt.model.into(), protocol.decoder(quirks));
        // A file counts for its tokens, of which its base64 says nothing.
        let files = prompt.transcript.media();
        let input_bytes = files.fold(body.len(), |bytes, media| {
            bytes.saturating_sub(media.base64.len()) + Usage::bytes_in(media.file.tokens_if_whole())
        });
        Self { remote, model, path, body, response: None, decoder, stream_bytes: 0, input_bytes, output_bytes: 0 }
    }

    async fn read_chunk(&mut self, out: &mut Vec<Output>) -> Result<bool, Failure> {
        let response = match &mut self.response {
            Some(response) => response,
            None => {
                let request = self.remote.request(Method::POST, self.remote.endpoint.url(&self.path))?;
                let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "text/event-stream");
                let sent = self.remote.send(request.body(std::mem::take(&mut self.body))).await;
                // A request that was refused, or never arrived, used no tokens.
                if sent.as_ref().is_err_and(|failure| failure.code != Code::Timeout) {
                    self.input_bytes = 0;
                }
                self.response.insert(sent?)
            }
        };
        match response.chunk().await {
            Ok(Some(_)) if self.stream_bytes > MAX_STREAM_BYTES => Err(Failure::new(
                Code::TooLarge,
                format!("The stream passed {} MiB. Ask for less.", MAX_STREAM_BYTES >> 20),
            )),
            Ok(Some(bytes)) => {
                self.stream_bytes += bytes.len();
                self.decoder.push(&bytes, out)
            }
            Err(error) if error.is_timeout() => Err(self.remote.unreachable(&error)),
            // Closed or reset alike: the decoder knows whether the answer had ended.
            Ok(None) | Err(_) => self.decoder.end(out).map(|()| false),
        }
    }
}
