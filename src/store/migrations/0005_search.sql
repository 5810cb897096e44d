-- For SQLite alone.

ALTER TABLE messages DROP COLUMN search_text;

-- A message gets an entry once it is whole. Those past the last row of `search` are still to be indexed.
CREATE TABLE search_entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id TEXT NOT NULL,
    message_id TEXT NOT NULL UNIQUE REFERENCES messages (id) ON DELETE CASCADE
);
INSERT INTO search_entries (conversation_id, message_id)
SELECT conversation_id, id FROM messages WHERE status <> 'streaming' ORDER BY created_at;

-- It gets terms that are cut and folded already, and keeps no text.
CREATE VIRTUAL TABLE search USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii', prefix = '1 2 3');

CREATE TRIGGER message_added AFTER INSERT ON messages WHEN new.status <> 'streaming' BEGIN
    INSERT INTO search_entries (conversation_id, message_id) VALUES (new.conversation_id, new.id);
END;
CREATE TRIGGER answer_ended AFTER UPDATE OF status ON messages WHEN old.status = 'streaming' BEGIN
    INSERT INTO search_entries (conversation_id, message_id) VALUES (new.conversation_id, new.id);
END;
CREATE TRIGGER entry_deleted AFTER DELETE ON search_entries BEGIN
    DELETE FROM search WHERE rowid = old.id;
END;
