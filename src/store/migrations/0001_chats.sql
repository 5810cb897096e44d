-- Written for SQLite and PostgreSQL alike: ids and JSON are text, and times are Unix milliseconds.

CREATE TABLE users (
    id TEXT PRIMARY KEY
);
INSERT INTO users (id) VALUES ('owner');

-- Sign-in links and sessions. Only the SHA-256 of each secret is kept.
CREATE TABLE credentials (
    secret_hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    title TEXT NOT NULL,
    current_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);
CREATE INDEX conversations_by_recency ON conversations (user_id, updated_at, id);

CREATE TABLE messages (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    -- Counts up within a conversation, whatever the clock does.
    ordinal BIGINT NOT NULL,
    parent_id TEXT,
    role TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- The user's id and the client's request id.
    request_key TEXT,
    setup TEXT NOT NULL,
    outcome TEXT,
    -- JSON, which also lets PostgreSQL hold a NUL. Empty while the answer runs.
    parts TEXT NOT NULL,
    -- The visible text in lower case. Reasoning must not be searchable.
    search_text TEXT NOT NULL
);
CREATE UNIQUE INDEX messages_in_order ON messages (conversation_id, ordinal);
CREATE UNIQUE INDEX messages_by_request ON messages (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX messages_running ON messages (status) WHERE status = 'streaming';

-- What a running answer has gained since its last save. Joined into messages.parts when it ends.
CREATE TABLE pieces (
    message_id TEXT NOT NULL REFERENCES messages (id) ON DELETE CASCADE,
    ordinal BIGINT NOT NULL,
    parts TEXT NOT NULL,
    PRIMARY KEY (message_id, ordinal)
);
