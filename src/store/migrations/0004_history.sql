ALTER TABLE conversations ADD COLUMN pinned BIGINT NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN archived BIGINT NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN folder TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD COLUMN comparing BIGINT NOT NULL DEFAULT 0;
-- The title's search terms, with a space before each.
ALTER TABLE conversations ADD COLUMN title_terms TEXT NOT NULL DEFAULT '';
UPDATE conversations SET title_terms = ' ' || LOWER(title);
CREATE INDEX conversations_by_place ON conversations (user_id, archived, pinned, folder, updated_at, id);

-- What has been deleted stays for a short while, so that it can be brought back.
ALTER TABLE conversations ADD COLUMN deleted_at BIGINT;
ALTER TABLE messages ADD COLUMN deleted_at BIGINT;
CREATE INDEX conversations_deleted ON conversations (deleted_at) WHERE deleted_at IS NOT NULL;
CREATE INDEX messages_deleted ON messages (deleted_at) WHERE deleted_at IS NOT NULL;

-- As a JSON string.
ALTER TABLE users ADD COLUMN instructions TEXT NOT NULL DEFAULT '""';

CREATE TABLE presets (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    setup TEXT NOT NULL,
    PRIMARY KEY (user_id, name)
);

-- The token is kept as it is, so that its owner can copy the link again. It opens only its own row.
CREATE TABLE shares (
    token TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    title TEXT NOT NULL,
    messages TEXT NOT NULL
);
CREATE INDEX shares_by_conversation ON shares (conversation_id);
