-- In place of 0005_search.sql.

ALTER TABLE messages DROP COLUMN search_text;

CREATE TABLE search_entries (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    conversation_id TEXT NOT NULL,
    message_id TEXT NOT NULL UNIQUE REFERENCES messages (id) ON DELETE CASCADE
);

-- A tsvector keeps too few positions to find a phrase in a long message. So `words` has none, and `terms` decides.
CREATE TABLE search (
    rowid BIGINT PRIMARY KEY REFERENCES search_entries (id) ON DELETE CASCADE,
    terms TEXT NOT NULL,
    words TSVECTOR NOT NULL
) WITH (toast_tuple_target = 4080);
-- In the row itself, since a common word is looked for in thousands.
ALTER TABLE search ALTER COLUMN words SET STORAGE MAIN;
CREATE INDEX search_by_word ON search USING gin (words);

CREATE FUNCTION add_search_entry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO search_entries (conversation_id, message_id) VALUES (new.conversation_id, new.id);
    RETURN NULL;
END $$;
CREATE TRIGGER message_added AFTER INSERT ON messages
    FOR EACH ROW WHEN (new.status <> 'streaming') EXECUTE FUNCTION add_search_entry();
CREATE TRIGGER answer_ended AFTER UPDATE OF status ON messages
    FOR EACH ROW WHEN (old.status = 'streaming') EXECUTE FUNCTION add_search_entry();
