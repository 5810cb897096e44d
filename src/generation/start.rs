//! From a request to a running answer. Every refusal comes before anything is stored.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::run::{Equipment, Run};
use super::target::Target;
use super::{Answer, Generations, attachments, structured};
use crate::chat::api::{RegenerateRequest, SendRequest};
use crate::chat::{Code, Failure, Message, Options, Part, Role, Setup};
use crate::providers::Connection;
use crate::store::{Begun, Parent, Turn, now_ms};

const MAX_NAME_BYTES: usize = 256;
const MAX_TOOL_NAMES: usize = 1000;

struct Choice {
    connection: Arc<Connection>,
    equipment: Equipment,
    setup: Setup,
}

impl Generations {
    pub async fn send(self: &Arc<Self>, user: &str, request: SendRequest) -> Result<Arc<Answer>, Failure> {
        let refuse = |message| Err(Failure::new(Code::BadRequest, message));
        if request.message.trim().is_empty() && request.files.is_empty() {
            return refuse("The `message` is empty. Write something, or attach a file.");
        }
        let parent = match (&request.conversation_id, request.parent_id) {
            (None, Some(Some(_))) => return refuse("`parent_id` needs a `conversation_id`."),
            (None, _) => Parent::NewConversation,
            (Some(_), None) => Parent::Current,
            (Some(_), Some(None)) => Parent::None,
            (Some(_), Some(Some(id))) => Parent::Answer(id),
        };
        let options = match (request.options, &request.conversation_id) {
            (Some(options), _) => options,
            (None, Some(id)) => self.store.options_before(user, id, &parent).await?,
            (None, None) => Options::default(),
        };
        let (tools, schema) = (request.tools.unwrap_or_default(), request.schema.map(structured::text_of));
        let choice = self
            .choose(request.connection, request.model, Setup { tools, schema, options, ..Setup::default() })
            .await?;
        let files = self.files_named(user, &request.files).await?;
        if !files.is_empty() {
            let model = &choice.setup.model;
            attachments::check(&files, &choice.connection.facts(model).await.into_info(model.clone()))?;
        }

        let conversation_id = request.conversation_id.unwrap_or_else(new_id);
        let question = Message {
            parts: files.into_iter().map(Part::File).chain([Part::Text(request.message)]).collect(),
            ..new_message(conversation_id.clone(), None, Role::User, Setup::default())
        };
        let answer = new_message(conversation_id, Some(question.id.clone()), Role::Assistant, choice.setup.clone());
        let turn =
            Turn { user: user.into(), request_id: request.request_id, question: Some((question, parent)), answer };
        self.launch(turn, choice, request.keep_answering).await
    }

    pub async fn regenerate(
        self: &Arc<Self>,
        user: &str,
        id: &str,
        request: RegenerateRequest,
    ) -> Result<Arc<Answer>, Failure> {
        let Message { conversation_id, parent_id, setup: old, .. } = self.answer(user, id).await?.message().clone();
        // The old model is kept only with its own connection, which may have been removed since.
        let connection =
            request.connection.or_else(|| Some(self.providers.connection(Some(&old.connection)).ok()?.id.clone()));
        let model = request.model.or((connection == Some(old.connection)).then_some(old.model));
        let wishes = Setup {
            // A server may have been removed too.
            tools: request
                .tools
                .unwrap_or_else(|| old.tools.into_iter().filter(|name| self.tools.knows(name)).collect()),
            schema: request.schema.map_or(old.schema, |schema| schema.map(structured::text_of)),
            options: request.options.unwrap_or(old.options),
            ..Setup::default()
        };
        let choice = self.choose(connection, model, wishes).await?;

        let answer = new_message(conversation_id, parent_id, Role::Assistant, choice.setup.clone());
        self.launch(
            Turn { user: user.into(), request_id: request.request_id, question: None, answer },
            choice,
            request.keep_answering,
        )
        .await
    }

    /// Fills in the connection and the model of `wishes`.
    async fn choose(
        &self,
        connection: Option<String>,
        model: Option<String>,
        wishes: Setup,
    ) -> Result<Choice, Failure> {
        check_options(&wishes.options)?;
        if wishes.tools.len() > MAX_TOOL_NAMES {
            return Err(Failure::new(Code::TooLarge, format!("`tools` takes at most {MAX_TOOL_NAMES} names.")));
        }
        let connection = self.providers.connection(connection.as_deref())?;
        let (tools, missing_servers) = self.tools.select(&wishes.tools)?;
        let schema = match &wishes.schema {
            Some(text) => Some(structured::compile(&self.tools.validator, text).await?),
            None => None,
        };
        let model = match model {
            Some(model) => check_name("model", &model).map(|()| model)?,
            None => connection.default_model().await?,
        };
        let setup = Setup { connection: connection.id.clone(), model, ..wishes };
        Ok(Choice { connection, equipment: Equipment { tools, missing_servers, schema }, setup })
    }

    async fn launch(
        self: &Arc<Self>,
        turn: Turn,
        choice: Choice,
        keep_answering: bool,
    ) -> Result<Arc<Answer>, Failure> {
        turn.request_id.as_deref().map_or(Ok(()), |id| check_name("request_id", id))?;
        // Registered before it is stored, so that whoever finds it in the store also finds it running.
        let answer = Arc::new(Answer::running(&turn.user, turn.answer.clone()));
        let id = turn.answer.id.clone();
        let admitted = self.registry.send_if_modified(|registry| {
            !registry.draining && registry.running.insert(id.clone(), answer.clone()).is_none()
        });
        if !admitted {
            return Err(Failure::new(Code::ShuttingDown, "The server is shutting down. Try again in a moment."));
        }

        // A task from here on, because this future is dropped if the client goes away.
        let (reply, replied) = oneshot::channel();
        let generations = self.clone();
        tokio::spawn(async move {
            let turn = Arc::new(turn);
            let run =
                Run::new(&generations, &answer, Target::new(choice.connection, choice.setup.model), choice.equipment);
            match generations.commit(&turn).await {
                Ok(None) => {
                    let _ = reply.send(Ok(answer.clone()));
                    run.until_stored(turn, keep_answering).await;
                }
                Ok(Some(earlier)) => drop(reply.send(Ok(earlier))),
                Err(refusal) => drop(reply.send(Err(refusal))),
            }
            generations.registry.send_modify(|registry| drop(registry.running.remove(&id)));
        });
        replied.await.map_err(|_| Failure::new(Code::Internal, "The answer could not be started. Try again."))?
    }

    /// Stores the turn, unless its request id has begun an answer already. Then it gives that answer.
    async fn commit(&self, turn: &Arc<Turn>) -> Result<Option<Arc<Answer>>, Failure> {
        let mut begun = self.store.begin(turn.clone()).await?;
        // A message sent straight after Stop waits for the stopped answer to be stored.
        if let Begun::ParentRunning { parent_id } = &begun {
            let parent = self.answer(&turn.user, parent_id).await?;
            if parent.is_ending() {
                parent.ended().await;
                begun = self.store.begin(turn.clone()).await?;
            }
        }
        match begun {
            Begun::Stored => Ok(None),
            Begun::Repeated { answer_id } => self.answer(&turn.user, &answer_id).await.map(Some),
            Begun::ParentRunning { .. } => {
                Err(Failure::new(Code::Conflict, "The last answer is still being written. Wait for it, or stop it."))
            }
        }
    }
}

fn check_name(field: &str, name: &str) -> Result<(), Failure> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(Failure::new(Code::BadRequest, format!("`{field}` must be 1 to {MAX_NAME_BYTES} bytes long, or left out.")))
}

fn check_options(options: &Options) -> Result<(), Failure> {
    let message = match options {
        Options { system: Some(text), .. } if text.len() > Options::MAX_SYSTEM_BYTES => {
            format!("The system prompt is over {} KiB. Shorten it.", Options::MAX_SYSTEM_BYTES >> 10)
        }
        Options { temperature: Some(value), .. } if !(0.0..=Options::MAX_TEMPERATURE).contains(value) => {
            format!("The temperature must be from 0 to {}.", Options::MAX_TEMPERATURE)
        }
        Options { max_tokens: Some(0), .. } => "The length limit must be at least 1 token, or left out.".into(),
        _ => return Ok(()),
    };
    Err(Failure::new(Code::BadRequest, message))
}

fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

fn new_message(conversation_id: String, parent_id: Option<String>, role: Role, setup: Setup) -> Message {
    Message { id: new_id(), conversation_id, parent_id, created_at: now_ms(), setup, ..Message::blank(role) }
}
