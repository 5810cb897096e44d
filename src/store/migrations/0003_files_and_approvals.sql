-- SQLite has no type of this name, and keeps bytes as they are in a column of any type.
CREATE TABLE files (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    info TEXT NOT NULL,
    media_type TEXT NOT NULL,
    -- What a model reads of it, as UTF-8. Before the data, so that SQLite need not step over that.
    extracted BYTEA NOT NULL,
    data BYTEA NOT NULL
);
CREATE INDEX files_by_age ON files (created_at, id);

-- A file goes with the last chat that has it.
CREATE TABLE conversation_files (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    file_id TEXT NOT NULL REFERENCES files (id) ON DELETE CASCADE,
    PRIMARY KEY (conversation_id, file_id)
);
CREATE INDEX conversation_files_by_file ON conversation_files (file_id);

-- The MCP tools whose calls a user does not want to be asked about.
CREATE TABLE allowed_tools (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (user_id, name)
);
