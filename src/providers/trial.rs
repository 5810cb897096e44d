//! Tests a connection, at no cost where its list of models can tell.

use std::sync::Arc;
use std::time::Duration;

use super::remote::Remote;
use super::{Connection, Extras, Prompt};
use crate::chat::connecting::Connected;
use crate::chat::{Code, Failure, Message, Options, Part, Role, Setup};

const PATIENCE: Duration = Duration::from_secs(30);

impl Connection {
    pub async fn test(self: &Arc<Self>) -> Result<Connected, Failure> {
        self.fetch();
        self.settled().await;
        let info = self.info(|_| true);
        let lacks_list = match info.error {
            // A server with no list may still answer for the model that the owner has named.
            Some(failure) if failure.code != Code::ProviderError || self.default_model.is_none() => {
                return Err(failure);
            }
            Some(_) => true,
            None => self.endpoint.as_ref().is_some_and(|endpoint| endpoint.preset.unlisted),
        };
        let model = self.default_model().await?;
        if lacks_list {
            self.ask_for_a_word(&model).await?;
        } else if let Some(endpoint) = &self.endpoint {
            Remote::new(endpoint.clone(), PATIENCE).check_key().await?;
        }
        Ok(Connected { id: self.id.clone(), model, model_count: info.models.len() })
    }

    async fn ask_for_a_word(self: &Arc<Self>, model: &str) -> Result<(), Failure> {
        let question = Message { parts: vec![Part::Text("Hi".into())], ..Message::blank(Role::User) };
        let setup = Setup { options: Options { max_tokens: Some(16), ..Options::default() }, ..Setup::default() };
        let (facts, answer) = (self.facts(model).await, Message { setup, ..Message::blank(Role::Assistant) });
        let mut call = self.call(&Prompt::new((self, model, &facts), Extras::default(), &[question], &answer));
        let first_output = async {
            let mut out = Vec::new();
            while out.is_empty() && call.read(&mut out).await? {}
            Ok(())
        };
        let too_slow = |_| Failure::new(Code::Timeout, format!("{}: The model did not answer in time.", self.name));
        tokio::time::timeout(PATIENCE, first_output).await.map_err(too_slow)?
    }
}
