-- The agent's strikes: those that the manager last listed, and those still waiting in notes.
CREATE TABLE strikes (id TEXT PRIMARY KEY);

-- What the manager has yet to record.
CREATE TABLE notes (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, own_strike TEXT, note TEXT NOT NULL);

-- The answers to recent direct messages, for callers who send one again.
CREATE TABLE answers (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, digest TEXT NOT NULL, reply TEXT NOT NULL);
