ALTER TABLE users ADD COLUMN name TEXT;
ALTER TABLE users ADD COLUMN is_admin BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN disabled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN password_hash TEXT;
-- A hash of the issuer and of its id for the person.
ALTER TABLE users ADD COLUMN oidc_subject TEXT;
-- Until then, the identity provider's last word for the person holds.
ALTER TABLE users ADD COLUMN vouched_until BIGINT;
ALTER TABLE users ADD COLUMN allowance TEXT NOT NULL DEFAULT '{}';
UPDATE users SET name = id, is_admin = 1;
CREATE UNIQUE INDEX users_by_name ON users (name);
CREATE UNIQUE INDEX users_by_subject ON users (oidc_subject);

ALTER TABLE credentials ADD COLUMN label TEXT NOT NULL DEFAULT '';
ALTER TABLE credentials ADD COLUMN address TEXT NOT NULL DEFAULT '';
ALTER TABLE credentials ADD COLUMN invites_admin BIGINT NOT NULL DEFAULT 0;
CREATE INDEX credentials_by_user ON credentials (user_id, kind);

-- It has one row.
CREATE TABLE team (
    rules TEXT NOT NULL,
    -- That of each new account.
    allowance TEXT NOT NULL
);
INSERT INTO team (rules, allowance) VALUES ('{}', '{}');

CREATE TABLE team_presets (
    name TEXT PRIMARY KEY,
    setup TEXT NOT NULL
);

-- Sums alone, which outlive chats and users. A day counts from 1970, in UTC.
CREATE TABLE usage (
    user_id TEXT NOT NULL,
    day BIGINT NOT NULL,
    model TEXT NOT NULL,
    answers BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    unpriced_answers BIGINT NOT NULL,
    timed_answers BIGINT NOT NULL,
    ttft_sum_ms BIGINT NOT NULL,
    PRIMARY KEY (user_id, day, model)
);
CREATE INDEX usage_by_day ON usage (day);

-- A running answer of a user who has limits, and how much of their budget is set aside for it.
CREATE TABLE claims (
    message_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    server_id TEXT NOT NULL,
    model TEXT NOT NULL DEFAULT '',
    input_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0,
    -- Of those, what the model may still write.
    unspent_tokens BIGINT NOT NULL DEFAULT 0,
    unspent_usd DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX claims_by_user ON claims (user_id);

-- What counts against a rate limit, until when.
CREATE TABLE attempts (
    id TEXT NOT NULL,
    subject TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX attempts_by_subject ON attempts (subject, expires_at);
CREATE INDEX attempts_by_expiry ON attempts (expires_at);

-- Each user's latest import.
CREATE TABLE imports (
    user_id TEXT PRIMARY KEY REFERENCES users (id) ON DELETE CASCADE,
    server_id TEXT NOT NULL,
    report TEXT NOT NULL
);

-- Those that hold a lease on a PostgreSQL database, and when each last renewed it.
CREATE TABLE servers (
    id TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    has_bus BIGINT NOT NULL
);
ALTER TABLE messages ADD COLUMN server_id TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN stop_asked BIGINT NOT NULL DEFAULT 0;
