//! What replicas tell each other. Any signal may be lost: it is then repeated, or the database has the same news.

use serde::{Deserialize, Serialize};

use crate::chat::{Mark, Outcome, Part};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// To the server that is writing an answer, from one that mirrors it.
    Follow {
        answer: String,
        by: String,
        wish: Wish,
    },
    /// Back to that one.
    Progress {
        answer: String,
        progress: Box<Progress>,
    },
    Stop {
        answer: String,
    },
    Decide {
        answer: String,
        verdict: Verdict,
    },
    /// A page holds the answer. Without one, a page is about to open.
    Hold {
        answer: String,
        page: Option<String>,
    },
    Leave {
        page: String,
    },
    ChatsChanged {
        user: String,
    },
    ConnectionsChanged,
    /// Shows its sender whether Redis takes signals.
    Ping,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wish {
    /// How much of the log the mirror has.
    pub has: Mark,
    /// It has missed something, and wants the log again from there.
    pub rewind: bool,
    pub is_viewed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub from: Mark,
    pub to: Mark,
    pub parts: Vec<Part>,
    pub is_ending: bool,
    pub outcome: Option<Outcome>,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub call_id: String,
    pub allows: bool,
    /// It goes for every waiting call of this tool.
    pub tool: Option<String>,
}
