-- The user has edited this message or an earlier one, or asked for another reply. No agent sees it any more.
ALTER TABLE messages ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0;
-- The part of a flagged message that set the flag off.
ALTER TABLE messages ADD COLUMN passage TEXT;

-- Model calls about a message: the judge's, and those for summaries. Each has its prompt in `prompts` under `id`.
CREATE TABLE side_calls (id TEXT PRIMARY KEY, message_id TEXT NOT NULL, purpose TEXT NOT NULL, answer TEXT NOT NULL);
CREATE INDEX side_calls_by_message ON side_calls (message_id);

-- Phrases that the operator has allowed, beside those in policy.toml.
CREATE TABLE allowed (phrase TEXT PRIMARY KEY);

-- From here on the index holds each text as `searchable` gives it. It fills again by itself.
INSERT INTO search (search) VALUES ('delete-all');
DELETE FROM threads;
UPDATE indexed SET seq = 0;
