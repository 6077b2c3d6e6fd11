-- What a site has learnt.

-- Only ever added to. A version is named by the digest of its values.
CREATE TABLE learned_versions (
    version TEXT PRIMARY KEY,
    bundle TEXT NOT NULL,
    parent TEXT, -- the version that was in use before, to which undoing returns
    hyperboxes BLOB NOT NULL, -- .npz: what was learnt. Only release 0.2.0 learnt hyperboxes
    trial TEXT NOT NULL, -- JSON: what it learnt from, and how it fared in its tests
    learned_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;

-- The last row for a bundle names the version in use with it, where NULL is the bundle alone.
CREATE TABLE learned_in_use (
    id INTEGER PRIMARY KEY,
    bundle TEXT NOT NULL,
    version TEXT REFERENCES learned_versions
) STRICT;
