CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    thread_id TEXT NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    performative TEXT NOT NULL,
    content TEXT NOT NULL,      -- with secrets masked
    rest TEXT NOT NULL,         -- the message's other fields, as JSON
    kind TEXT NOT NULL,         -- said, blocked, notice (an answer that no model wrote), or aside (kept from agents)
    posted_by TEXT NOT NULL,    -- operator, manager or an agent: who really sent it
    verdict TEXT,
    flagged INTEGER NOT NULL,   -- blocked, or marked for review
    overturned_at TEXT,
    digest TEXT NOT NULL,       -- of the message as it was sent, to tell a repeat from a reused id
    answer_id TEXT,
    summary TEXT
);
CREATE INDEX messages_by_thread ON messages (thread_id, seq);
CREATE INDEX messages_flagged ON messages (seq) WHERE flagged;

-- The prompt behind a reply: the first `shared` turns of the prompt of `base_id`, then its own.
CREATE TABLE prompts (
    message_id TEXT PRIMARY KEY,
    base_id TEXT,
    shared INTEGER NOT NULL,
    prompt TEXT NOT NULL
);

CREATE TABLE strikes (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    reason TEXT NOT NULL,
    message_id TEXT,
    at TEXT NOT NULL,
    cleared_at TEXT
);
CREATE INDEX strikes_standing ON strikes (agent) WHERE cleared_at IS NULL;

CREATE TABLE reinstatements (agent TEXT PRIMARY KEY, at TEXT NOT NULL);

-- Everything that happened, in order. Ids are never reused, since clients resume from them.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    thread_id TEXT,
    message_id TEXT,
    data TEXT NOT NULL
);
CREATE INDEX events_by_thread ON events (thread_id, id);

-- The last event that the text files are known to hold.
CREATE TABLE mirrored (event_id INTEGER NOT NULL);
INSERT INTO mirrored VALUES (0);

-- What agents see in place of a long thread's messages up to `last_seq`.
CREATE TABLE recaps (
    thread_id TEXT PRIMARY KEY,
    last_seq INTEGER NOT NULL,
    summarised INTEGER NOT NULL,
    opening TEXT NOT NULL,
    recap TEXT NOT NULL
);

-- These two are derived from the messages up to `indexed.seq`. Blocked text is in neither.
CREATE TABLE threads (id TEXT PRIMARY KEY, title_seq INTEGER, messages INTEGER NOT NULL, last_seq INTEGER NOT NULL);
CREATE INDEX threads_by_age ON threads (last_seq);
CREATE VIRTUAL TABLE search USING fts5 (
    content, content = messages, content_rowid = seq, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TABLE indexed (seq INTEGER NOT NULL);
INSERT INTO indexed VALUES (0);

CREATE TABLE builds (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    is_over INTEGER NOT NULL,
    state TEXT NOT NULL         -- the order, the result so far and the commits it stands on, as JSON
);
CREATE INDEX builds_by_project ON builds (project, seq);

-- What the models wrote, unmasked, for as long as the build can be resumed.
CREATE TABLE build_steps (
    build_id TEXT NOT NULL,
    key TEXT NOT NULL,
    completion TEXT NOT NULL,
    PRIMARY KEY (build_id, key)
);

-- Deleted threads whose entries, up to `last_event`, may still be in the text files.
CREATE TABLE erasing (thread_id TEXT PRIMARY KEY, last_event INTEGER NOT NULL);

-- Whether the database's own files may still hold traces of deleted rows.
CREATE TABLE scrubbing (is_due INTEGER NOT NULL);
INSERT INTO scrubbing VALUES (0);

-- Deleted messages that went through an agent's own door, until that agent has dropped its copies.
CREATE TABLE forgetting (agent TEXT NOT NULL, message_id TEXT NOT NULL, PRIMARY KEY (agent, message_id));

-- The messages that a turn of a front end's chat stands for. `key` and `link` are hashes of its text.
CREATE TABLE chat_turns (
    thread_id TEXT NOT NULL,
    key TEXT NOT NULL,
    link TEXT,
    message_ids TEXT NOT NULL,
    PRIMARY KEY (thread_id, key)
);
CREATE INDEX chat_turns_by_link ON chat_turns (link);

-- Builds ordered over A2A. `key` is a hash of the message that did.
CREATE TABLE a2a_tasks (build_id TEXT PRIMARY KEY, context_id TEXT NOT NULL, key TEXT NOT NULL UNIQUE);
