//! From a request to a running answer. Every refusal comes before anything is stored.

use std::sync::Arc;

use tokio::sync::oneshot;
use tracing::Instrument;

use super::run::{Equipment, Run};
use super::target::Target;
use super::ticket::Ticket;
use super::{Answer, Generations, attachments, structured};
use crate::chat::api::{RegenerateRequest, Rival, SendRequest};
use crate::chat::team::Account;
use crate::chat::{Code, Failure, Message, Options, Part, Role, Setup, is_temporary};
use crate::providers::Connection;
use crate::store::{Begun, Parent, Turn, new_id, now_ms};

const MAX_NAME_BYTES: usize = 256;
const MAX_TOOL_NAMES: usize = 1000;

struct Choice {
    connection: Arc<Connection>,
    equipment: Equipment,
    setup: Setup,
}

impl Generations {
    pub async fn send(self: &Arc<Self>, account: &Account, request: SendRequest) -> Result<Arc<Answer>, Failure> {
        let (user, refuse) = (&*account.id, |message| Err(Failure::new(Code::BadRequest, message)));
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
        if request.compare.len() > Rival::MAX {
            return refuse("`compare` takes at most two further models.");
        }
        let is_temporary = request.conversation_id.as_deref().map_or(request.temporary, is_temporary);
        if request.temporary && !is_temporary {
            return refuse("Only a new chat can be temporary.");
        }
        self.check_temporary(is_temporary)?;
        let (wishes, files) =
            (Setup { tools, schema, options, ..Setup::default() }, self.files_named(user, &request.files).await?);
        let (mut choices, is_compared) = (Vec::new(), !request.compare.is_empty());
        let rivals = request.compare.into_iter().map(|rival| (rival.connection, Some(rival.model)));
        for (connection, model) in [(request.connection, request.model)].into_iter().chain(rivals) {
            let choice = self.choose(account, connection, model, wishes.clone()).await?;
            if !files.is_empty() {
                let model = &choice.setup.model;
                attachments::check(&files, &choice.connection.facts(model).await.into_info(model.clone()))?;
            }
            choices.push(choice);
        }

        let conversation_id = request.conversation_id.unwrap_or_else(|| new_id(is_temporary));
        if let Some(earlier) = self.repeated(account, request.request_id.as_deref(), &conversation_id).await? {
            return Ok(earlier);
        }
        self.registry.borrow().room_for(choices.len(), self.policy.max_answers)?;
        let mut tickets = Ticket::issue(&self.store, account, choices.len(), is_temporary).await?;
        let question = Message {
            id: new_id(is_temporary),
            conversation_id,
            created_at: now_ms(),
            parts: files.into_iter().map(Part::File).chain([Part::Text(request.message)]).collect(),
            ..Message::blank(Role::User)
        };
        let (request_id, choice, ticket) = (request.request_id, choices.remove(0), tickets.remove(0));
        let answer = new_answer(&ticket, question.conversation_id.clone(), Some(question.id.clone()), &choice);
        let turn = Turn { user: user.into(), request_id, question: Some((question, parent)), answer, is_compared };
        let first = self.launch(turn, choice, ticket, request.keep_answering).await?;
        for ((number, choice), ticket) in (2..).zip(choices).zip(tickets) {
            // Under the stored question, which is an earlier one if the request is a repeat.
            let (conversation_id, question_id) =
                (first.message().conversation_id.clone(), first.message().parent_id.clone());
            let answer = new_answer(&ticket, conversation_id, question_id.clone(), &choice);
            let request_id = question_id.map(|id| format!("answer {number} to {id}"));
            let turn = Turn { user: user.into(), request_id, question: None, answer, is_compared };
            self.launch(turn, choice, ticket, request.keep_answering).await?;
        }
        Ok(first)
    }

    pub async fn regenerate(
        self: &Arc<Self>,
        account: &Account,
        id: &str,
        request: RegenerateRequest,
    ) -> Result<Arc<Answer>, Failure> {
        let user = &account.id;
        let Message { conversation_id, parent_id, setup: old, .. } = self.answer(user, id).await?.message().clone();
        // The old model is kept only with its own connection, which may have been removed since.
        let connection =
            request.connection.or_else(|| Some(self.providers.connection(Some(&old.connection)).ok()?.id.clone()));
        let model = request.model.or((connection == Some(old.connection)).then_some(old.model));
        let wishes = Setup {
            // A server may have been removed too, or taken from the user.
            tools: request.tools.unwrap_or_else(|| {
                old.tools
                    .into_iter()
                    .filter(|name| self.tools.knows(name) && self.may_use_tool(account, name))
                    .collect()
            }),
            schema: request.schema.map_or(old.schema, |schema| schema.map(structured::text_of)),
            options: request.options.unwrap_or(old.options),
            ..Setup::default()
        };
        let choice = self.choose(account, connection, model, wishes).await?;

        if let Some(earlier) = self.repeated(account, request.request_id.as_deref(), id).await? {
            return Ok(earlier);
        }
        let ticket = Ticket::issue(&self.store, account, 1, is_temporary(id)).await?.remove(0);
        let answer = new_answer(&ticket, conversation_id, parent_id, &choice);
        let turn =
            Turn { user: user.into(), request_id: request.request_id, question: None, answer, is_compared: false };
        self.launch(turn, choice, ticket, request.keep_answering).await
    }

    /// A repeat must not meet the user's limits. For a user with none, storing the turn finds it soon enough.
    async fn repeated(
        &self,
        account: &Account,
        request_id: Option<&str>,
        beside_id: &str,
    ) -> Result<Option<Arc<Answer>>, Failure> {
        request_id.map_or(Ok(()), |id| check_name("request_id", id))?;
        let Some(request_id) = request_id.filter(|_| account.allowance.has_limits()) else { return Ok(None) };
        match self.store.begun_by(&account.id, request_id, beside_id).await? {
            Some(id) => self.answer(&account.id, &id).await.map(Some),
            None => Ok(None),
        }
    }

    /// Fills in the connection and the model of `wishes`.
    async fn choose(
        &self,
        account: &Account,
        connection: Option<String>,
        model: Option<String>,
        wishes: Setup,
    ) -> Result<Choice, Failure> {
        let equipment = self.equip(account, &wishes).await?;
        model.as_deref().map_or(Ok(()), |model| check_name("model", model))?;
        let (connection, model) = self.pick_model(account, connection.as_deref(), model).await?;
        let setup = Setup { connection: connection.id.clone(), model, ..wishes };
        Ok(Choice { connection, equipment, setup })
    }

    /// Whether an answer could be asked for with its tools, schema and options.
    pub async fn check(&self, account: &Account, setup: &Setup) -> Result<(), Failure> {
        self.equip(account, setup).await.map(drop)
    }

    async fn equip(&self, account: &Account, setup: &Setup) -> Result<Equipment, Failure> {
        check_options(&setup.options)?;
        if setup.tools.len() > MAX_TOOL_NAMES {
            return Err(Failure::new(Code::TooLarge, format!("`tools` takes at most {MAX_TOOL_NAMES} names.")));
        }
        if let Some(name) = setup.tools.iter().find(|name| !self.may_use_tool(account, name)) {
            return Err(Failure::new(
                Code::NotAllowed,
                format!("You may not use the MCP server of {name:?}. Ask an admin."),
            ));
        }
        let (tools, missing_servers) = self.tools.select(&setup.tools)?;
        let schema = match &setup.schema {
            Some(text) => Some(structured::compile(&self.tools.validator, text).await?),
            None => None,
        };
        Ok(Equipment { tools, missing_servers, schema })
    }

    async fn launch(
        self: &Arc<Self>,
        turn: Turn,
        choice: Choice,
        ticket: Ticket,
        keep_answering: bool,
    ) -> Result<Arc<Answer>, Failure> {
        // Registered before it is stored, so that whoever finds it in the store also finds it running.
        let answer = Arc::new(Answer::running(&turn.user, turn.answer.clone()));
        let id = turn.answer.id.clone();
        let mut room = Ok(());
        self.registry.send_if_modified(|registry| {
            room = registry.room_for(1, self.policy.max_answers);
            room.is_ok() && registry.running.insert(id.clone(), answer.clone()).is_none()
        });
        room?;

        // A task from here on, because this future is dropped if the client goes away.
        let (reply, replied) = oneshot::channel();
        let (generations, request) = (self.clone(), tracing::Span::current());
        tokio::spawn(async move {
            let turn = Arc::new(turn);
            let run = Run::new(
                &generations,
                &answer,
                Target::new(choice.connection, choice.setup.model),
                choice.equipment,
                ticket,
            );
            match generations.commit(&turn).instrument(request.clone()).await {
                Ok(None) => {
                    let _ = reply.send(Ok(answer.clone()));
                    if let Some((question, Parent::NewConversation)) = &turn.question {
                        generations.write_title(&run.ticket.account, question);
                    }
                    run.until_stored(turn, keep_answering, request).await;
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

fn new_answer(ticket: &Ticket, conversation_id: String, parent_id: Option<String>, choice: &Choice) -> Message {
    let (id, setup) = (ticket.answer_id.clone(), choice.setup.clone());
    Message { id, conversation_id, parent_id, created_at: now_ms(), setup, ..Message::blank(Role::Assistant) }
}
