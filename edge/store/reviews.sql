-- What people made of the machine's findings. It is kept beside them, and only ever added to.

-- The marks that release 0.2.0 made, which schema_2.py reads. Later ones are in marks.sql.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    cell_id INTEGER NOT NULL REFERENCES cells,
    label TEXT,
    marked_by TEXT,
    marked_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;
CREATE INDEX marks_of_slide ON marks (slide_id);

CREATE TABLE signoffs (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    uid TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL, -- JSON: a Signoff, and whether it came in "contested"
    received INTEGER NOT NULL -- it was signed in another store, and came in a parcel
) STRICT;
CREATE INDEX signoffs_of_slide ON signoffs (slide_id);

CREATE TRIGGER signoffs_are_never_changed BEFORE UPDATE ON signoffs BEGIN
    SELECT raise(ABORT, 'a sign-off is never changed: amend it');
END;
CREATE TRIGGER signoffs_are_never_deleted BEFORE DELETE ON signoffs BEGIN
    SELECT raise(ABORT, 'a sign-off is never deleted: amend it');
END;

-- Copies of slides that were scanned into another store. Only these take frames from a parcel.
CREATE TABLE received_slides (
    slide_id INTEGER PRIMARY KEY REFERENCES slides
) STRICT;

-- Derived from slides and sign-offs, so that a page of the worklist is one walk along an index.
CREATE TABLE worklist (
    slide_id INTEGER PRIMARY KEY REFERENCES slides,
    priority INTEGER NOT NULL,
    score REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'unsigned',
    awaiting INTEGER NOT NULL DEFAULT 1,
    result TEXT,
    last_signoff INTEGER
) STRICT;
CREATE INDEX worklist_awaiting ON worklist (priority DESC, score DESC) WHERE awaiting;
CREATE INDEX worklist_signed ON worklist (last_signoff DESC) WHERE NOT awaiting;

CREATE TRIGGER slides_join_the_worklist AFTER INSERT ON slides BEGIN
    INSERT INTO worklist (slide_id, priority, score)
    VALUES (new.id, new.outcome = 'priority-review', new.score);
END;
CREATE TRIGGER slides_move_in_the_worklist AFTER UPDATE OF outcome, score ON slides BEGIN
    UPDATE worklist SET priority = new.outcome = 'priority-review', score = new.score
    WHERE slide_id = new.id;
END;
CREATE TRIGGER new_fields_outdate_a_signoff AFTER INSERT ON frames WHEN new.status = 'screened' BEGIN
    UPDATE worklist SET state = 'outdated', awaiting = 1, result = NULL
    WHERE slide_id = new.slide_id AND NOT awaiting;
END;
