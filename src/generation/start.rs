//! From a request to a turn that may begin. Every refusal comes before anything is stored.

use std::sync::Arc;

use super::launch::Choice;
use super::run::Equipment;
use super::ticket::Ticket;
use super::{Answer, Generations, attachments, structured};
use crate::chat::api::{RegenerateRequest, Rival, SendRequest};
use crate::chat::team::Account;
use crate::chat::{Code, Failure, Message, Options, Part, Role, Setup, is_temporary};
use crate::store::{Parent, Turn, new_id, now_ms};

const MAX_NAME_BYTES: usize = 256;
const MAX_TOOL_NAMES: usize = 1000;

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
        let is_temporary = request.conversation_id.as_deref().map_or(request.temporary, is_temporary);
        let conversation_id = request.conversation_id.clone().unwrap_or_else(|| new_id(is_temporary));
        if let Some(earlier) = self.repeated(user, request.request_id.as_deref(), &conversation_id).await? {
            return Ok(earlier);
        }
        let options = match (request.options, &request.conversation_id) {
            (Some(options), _) => options,
            (None, Some(id)) => self.store.options_before(user, id, &parent).await?,
            (None, None) => Options::default(),
        };
        let (tools, schema) = (request.tools.unwrap_or_default(), request.schema.map(structured::text_of));
        if request.compare.len() > Rival::MAX {
            return refuse("`compare` takes at most two further models.");
        }
        if request.temporary && !is_temporary {
            return refuse("Only a new chat can be temporary.");
        }
        self.check_temporary(is_temporary)?;
        let (wishes, files) =
            (Setup { tools, schema, options, ..Setup::default() }, self.files_named(user, &request.files).await?);
        let mut choices = Vec::new();
        let rivals = request.compare.into_iter().map(|rival| (rival.connection, Some(rival.model)));
        for (connection, model) in [(request.connection, request.model)].into_iter().chain(rivals) {
            let choice = self.choose(account, connection, model, wishes.clone()).await?;
            if !files.is_empty() {
                let model = &choice.setup.model;
                attachments::check(&files, &choice.connection.facts(model).await.into_info(model.clone()))?;
            }
            choices.push(choice);
        }

        self.registry.borrow().room_for(choices.len(), self.policy.max_answers)?;
        let tickets = Ticket::issue(&self.store, account, choices.len(), is_temporary).await?;
        let question = Message {
            id: new_id(is_temporary),
            conversation_id,
            created_at: now_ms(),
            parts: files.into_iter().map(Part::File).chain([Part::Text(request.message)]).collect(),
            ..Message::blank(Role::User)
        };
        let entrants: Vec<_> = choices.into_iter().zip(tickets).collect();
        let mut rivals: Vec<_> =
            entrants.iter().map(|entrant| new_answer(entrant, &question.conversation_id, Some(&question.id))).collect();
        let (request_id, answer) = (request.request_id, rivals.remove(0));
        let turn = Turn { user: user.into(), request_id, question: Some((question, parent)), answer, rivals };
        self.launch(turn, entrants, request.keep_answering).await
    }

    pub async fn regenerate(
        self: &Arc<Self>,
        account: &Account,
        id: &str,
        request: RegenerateRequest,
    ) -> Result<Arc<Answer>, Failure> {
        let user = &account.id;
        if let Some(earlier) = self.repeated(user, request.request_id.as_deref(), id).await? {
            return Ok(earlier);
        }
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
        let entrant = (choice, Ticket::issue(&self.store, account, 1, is_temporary(id)).await?.remove(0));
        let (request_id, answer) = (request.request_id, new_answer(&entrant, &conversation_id, parent_id.as_deref()));
        let turn = Turn { user: user.into(), request_id, question: None, answer, rivals: Vec::new() };
        self.launch(turn, vec![entrant], request.keep_answering).await
    }

    /// A repeat meets no limit and no other refusal, which would have its sender take it for lost.
    async fn repeated(
        &self,
        user: &str,
        request_id: Option<&str>,
        beside_id: &str,
    ) -> Result<Option<Arc<Answer>>, Failure> {
        let Some(request_id) = request_id else { return Ok(None) };
        check_name("request_id", request_id)?;
        match self.store.begun_by(user, request_id, beside_id).await? {
            Some(id) => self.answer(user, &id).await.map(Some),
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

fn new_answer((choice, ticket): &(Choice, Ticket), conversation_id: &str, parent_id: Option<&str>) -> Message {
    Message {
        id: ticket.answer_id.clone(),
        conversation_id: conversation_id.into(),
        parent_id: parent_id.map(Into::into),
        created_at: now_ms(),
        setup: choice.setup.clone(),
        ..Message::blank(Role::Assistant)
    }
}
