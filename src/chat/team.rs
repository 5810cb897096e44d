//! Accounts, what each may use, and what has been used, as the API gives them.

use serde::{Deserialize, Serialize};

/// The id and the name of the account that every installation starts with.
pub const OWNER: &str = "owner";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    #[default]
    Member,
    Admin,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Account {
    pub id: String,
    pub name: String,
    pub role: Rank,
    pub disabled: bool,
    pub has_password: bool,
    pub uses_oidc: bool,
    pub allowance: Allowance,
}

impl Account {
    /// Nobody can limit, demote or disable the owner, so no query is needed for what they may do.
    pub fn owner() -> Self {
        Self { id: OWNER.into(), name: OWNER.into(), role: Rank::Admin, ..Self::default() }
    }

    pub fn is_owner(&self) -> bool {
        self.id == OWNER
    }

    pub fn is_admin(&self) -> bool {
        self.role == Rank::Admin
    }

    pub fn manages(&self, other: &Self) -> bool {
        self.is_admin() && self.id != other.id && !other.is_owner()
    }

    pub fn may_use_server(&self, name: &str) -> bool {
        self.is_admin() || self.allowance.servers.iter().any(|granted| granted == name)
    }

    pub fn may_use_connection(&self, id: &str) -> bool {
        self.may_use_model(id, "") || self.allowance.models.iter().any(|name| name.starts_with(&format!("{id}:")))
    }

    pub fn may_use_model(&self, connection: &str, model: &str) -> bool {
        let name = format!("{connection}:{model}");
        let fits =
            |pattern: &String| pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start));
        self.allowance.models.iter().any(fits)
    }
}

/// What one user may use. A limit that is null does not apply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Allowance {
    /// Each is `connection:model`. A final `*` stands for any ending.
    pub models: Vec<String>,
    /// The names of MCP servers. Admins have all.
    pub servers: Vec<String>,
    pub requests_per_minute: Option<u32>,
    pub answers_at_once: Option<u32>,
    pub budget: Option<f64>,
    pub budget_unit: Unit,
    pub budget_period: Period,
}

impl Default for Allowance {
    fn default() -> Self {
        let (servers, requests_per_minute, answers_at_once, budget, budget_unit, budget_period) = Default::default();
        Self {
            models: vec!["*".into()],
            servers,
            requests_per_minute,
            answers_at_once,
            budget,
            budget_unit,
            budget_period,
        }
    }
}

impl Allowance {
    pub fn has_limits(&self) -> bool {
        self.requests_per_minute.or(self.answers_at_once).is_some() || self.budget.is_some()
    }

    pub fn is_used_up(&self, spent: Spent) -> bool {
        self.budget.is_some_and(|budget| self.measure(spent) >= budget)
    }

    /// In the budget's unit.
    pub fn measure(&self, spent: Spent) -> f64 {
        match self.budget_unit {
            Unit::Tokens => spent.input_tokens as f64 + spent.output_tokens as f64,
            Unit::Usd => spent.cost_usd,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Tokens,
    Usd,
}

/// In UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Day,
    #[default]
    Month,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Spent {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

impl Spent {
    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd + other.cost_usd,
        }
    }
}

/// One account, with all that lets it in.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Standing {
    #[serde(flatten)]
    pub account: Account,
    /// In the budget's period.
    pub spent: Spent,
    pub sign_ins: Vec<Credential>,
    pub tokens: Vec<Credential>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Team {
    pub users: Vec<Account>,
    pub invitations: Vec<Credential>,
    pub rules: Rules,
    /// That of each new account.
    pub allowance: Allowance,
}

/// What admins have decided for everyone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// A shared link opens only for those who are signed in.
    pub links_for_members: bool,
    /// From a chat's last message. At least 1, or null for ever.
    pub keep_days: Option<u32>,
}

impl Rules {
    /// The time of the oldest last message that is kept.
    pub fn keeps_from(&self, now_ms: i64) -> Option<i64> {
        self.keep_days.map(|days| now_ms - i64::from(days) * 24 * 60 * 60 * 1000)
    }
}

/// A sign-in, an API token or an invitation, without its secret.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Credential {
    pub id: String,
    /// A sign-in's browser, a token's name, or whom an invitation is for.
    pub label: String,
    /// Where a sign-in came from.
    pub address: String,
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

/// One user's answers from one model on one day.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UsageRow {
    pub day: String,
    /// Blank for one who has been deleted.
    pub user: String,
    pub model: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Totals {
    pub answers: u64,
    #[serde(flatten)]
    pub spent: Spent,
    /// Those that used tokens at an unknown price.
    pub unpriced_answers: u64,
    /// Those that had a first token, and their times to it together.
    pub timed_answers: u64,
    pub ttft_sum_ms: u64,
}

impl Totals {
    pub fn plus(self, other: Self) -> Self {
        Self {
            answers: self.answers + other.answers,
            spent: self.spent.plus(other.spent),
            unpriced_answers: self.unpriced_answers + other.unpriced_answers,
            timed_answers: self.timed_answers + other.timed_answers,
            ttft_sum_ms: self.ttft_sum_ms + other.ttft_sum_ms,
        }
    }

    pub fn mean_ttft_ms(&self) -> Option<u64> {
        self.ttft_sum_ms.checked_div(self.timed_answers)
    }

    /// `None` if nothing was used at a known price.
    pub fn known_cost_usd(&self) -> Option<f64> {
        Some(self.spent.cost_usd).filter(|&usd| usd > 0.0 || self.unpriced_answers == 0)
    }
}
