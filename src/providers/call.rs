//! One streaming request to a provider. Dropping it closes the connection at once.

use std::sync::Arc;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, Response};

use super::openai_chat::{self, Decoder};
use super::{Connection, Output, Prompt, Report};
use crate::chat::{Code, Failure, Usage};

/// About 700,000 tokens with their framing. Ends a stream that is endless but holds no text.
const MAX_STREAM_BYTES: usize = 256 << 20;

pub struct Call {
    connection: Arc<Connection>,
    model: String,
    body: Vec<u8>,
    response: Option<Response>,
    decoder: Decoder,
    stream_bytes: usize,
    /// These stand in for a missing usage report.
    input_bytes: usize,
    output_bytes: usize,
}

impl Call {
    pub fn new(connection: Arc<Connection>, prompt: &Prompt) -> Self {
        let dialect = connection.endpoint.dialect;
        let body = openai_chat::request_body(prompt, dialect).to_string().into_bytes();
        let model = prompt.answer.setup.model.clone();
        let (decoder, input_bytes) = (Decoder::new(dialect), body.len());
        Self { connection, model, body, response: None, decoder, stream_bytes: 0, input_bytes, output_bytes: 0 }
    }

    /// Waits for more of the answer, and says whether any can follow. `out` may gain output even on an error.
    pub async fn read(&mut self, out: &mut Vec<Output>) -> Result<bool, Failure> {
        let known = out.len();
        let result = self.read_chunk(out).await;
        self.output_bytes += out[known..].iter().map(Output::size).sum::<usize>();
        result.map_err(|failure| self.connection.explain(failure, &self.model))
    }

    /// Closes the connection, and adds to `out` any text that the decoder was holding back.
    pub fn close(self, out: &mut Vec<Output>) -> Report {
        let mut report = self.decoder.close(out);
        report.usage.get_or_insert(Usage::estimate(self.input_bytes, self.output_bytes));
        report
    }

    async fn read_chunk(&mut self, out: &mut Vec<Output>) -> Result<bool, Failure> {
        let response = match &mut self.response {
            Some(response) => response,
            None => {
                let request = self.connection.request(Method::POST, "chat/completions")?;
                let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "text/event-stream");
                let sent = self.connection.send(request.body(std::mem::take(&mut self.body))).await;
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
            Err(error) if error.is_timeout() => Err(self.connection.unreachable(&error)),
            // Closed or reset alike: the decoder knows whether the answer had ended.
            Ok(None) | Err(_) => self.decoder.end(out).map(|()| false),
        }
    }
}
