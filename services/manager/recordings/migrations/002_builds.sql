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
