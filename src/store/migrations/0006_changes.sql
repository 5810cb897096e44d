-- Each user's latest changes, in a ring, so that a page learns of them whichever process made them.
CREATE TABLE changes (
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    slot BIGINT NOT NULL,
    version BIGINT NOT NULL,
    conversation_id TEXT NOT NULL,
    PRIMARY KEY (user_id, slot)
);
