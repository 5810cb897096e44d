-- For SQLite alone.

-- The index is built anew, with each message's user among its terms.
INSERT INTO search (search) VALUES ('delete-all');

-- A row for each deleted entry, whose words stay in the index until that is merged.
CREATE TABLE search_debris (id INTEGER PRIMARY KEY);
CREATE TRIGGER debris_left AFTER DELETE ON search_entries BEGIN
    INSERT INTO search_debris (id) VALUES (NULL);
END;
