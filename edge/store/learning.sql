-- Triage, the reason for being unfamiliar, and what a site has learnt.

-- A cell that triage cleared has no FMMN opinion. SQLite drops a NOT NULL only with its column.
ALTER TABLE cells RENAME COLUMN fmmn_label TO required_label;
ALTER TABLE cells RENAME COLUMN fmmn_membership TO required_membership;
ALTER TABLE cells ADD COLUMN fmmn_label TEXT;
ALTER TABLE cells ADD COLUMN fmmn_membership REAL;
UPDATE cells SET fmmn_label = required_label, fmmn_membership = required_membership;
ALTER TABLE cells DROP COLUMN required_label;
ALTER TABLE cells DROP COLUMN required_membership;
-- Triage would have cleared it, and the members judged it all the same.
ALTER TABLE cells ADD COLUMN audited INTEGER NOT NULL DEFAULT 0;

ALTER TABLE slides ADD COLUMN unfamiliar_reason TEXT;
ALTER TABLE slides ADD COLUMN learned TEXT; -- the site's version that screened it, if any

-- Only ever added to. A version is named by the digest of its hyperboxes.
CREATE TABLE learned_versions (
    version TEXT PRIMARY KEY,
    bundle TEXT NOT NULL,
    parent TEXT, -- the version that was in use before, to which undoing returns
    hyperboxes BLOB NOT NULL, -- .npz
    trial TEXT NOT NULL, -- JSON: what it learnt from, and how it fared in its tests
    learned_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;

-- The last row for a bundle names the version in use with it, where NULL is the bundle alone.
CREATE TABLE learned_in_use (
    id INTEGER PRIMARY KEY,
    bundle TEXT NOT NULL,
    version TEXT REFERENCES learned_versions
) STRICT;
