-- In place of 0009_search.sql.

-- The index is built anew, with each message's user among its words, and a shelf's number before each.
TRUNCATE search;
-- In kB. A search reads that list once for each shelf.
ALTER INDEX search_by_word SET (gin_pending_list_limit = 256);
