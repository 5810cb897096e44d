-- A link ends with the last message of its snapshot, and so with any before that. Older links get the likeliest one.
ALTER TABLE shares ADD COLUMN last_message_id TEXT REFERENCES messages (id) ON DELETE CASCADE;
UPDATE shares SET last_message_id = (SELECT id FROM messages m
    WHERE m.conversation_id = shares.conversation_id AND m.created_at <= shares.created_at ORDER BY ordinal DESC LIMIT 1);
CREATE INDEX shares_by_message ON shares (last_message_id);
