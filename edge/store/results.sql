-- What the machine found. Rows are ordered by id, because a rig's clock cannot be trusted.

CREATE TABLE bundles (
    identity TEXT PRIMARY KEY,
    manifest TEXT NOT NULL
) STRICT;

-- Updated in the transaction of each frame, so it is true wherever a scan is cut off.
CREATE TABLE slides (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))), -- the same in every store
    slide TEXT NOT NULL UNIQUE, -- the barcode
    bundle TEXT NOT NULL REFERENCES bundles,
    um_per_px REAL NOT NULL,
    specimen TEXT NOT NULL DEFAULT 'conventional',
    origin TEXT NOT NULL DEFAULT 'files', -- or 'camera', or 'simulator' for a synthetic slide
    started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    clock_trusted INTEGER, -- whether `started_at` can be believed
    learned TEXT, -- the site's version that screened it, if any
    outcome TEXT NOT NULL,
    score REAL NOT NULL,
    cell_count INTEGER NOT NULL,
    flagged_count INTEGER NOT NULL,
    area_mm2 REAL NOT NULL,
    complete INTEGER NOT NULL,
    adequate INTEGER NOT NULL,
    unfamiliar INTEGER NOT NULL,
    unfamiliar_reason TEXT, -- the code of an Oddity
    tally TEXT NOT NULL DEFAULT '{}', -- JSON: the running counts from which a scan is resumed
    sealed INTEGER NOT NULL DEFAULT 0 -- signed, or scanned elsewhere: it takes no more frames
) STRICT;

-- Each objective's present calibration.
CREATE TABLE calibrations (
    objective TEXT PRIMARY KEY,
    settings TEXT NOT NULL, -- JSON
    empty_field BLOB NOT NULL -- PNG
) STRICT;

-- A copy of the one that a slide was scanned with, which calibrating again leaves alone.
CREATE TABLE slide_calibrations (
    slide_id INTEGER PRIMARY KEY REFERENCES slides,
    objective TEXT NOT NULL,
    settings TEXT NOT NULL,
    empty_field BLOB NOT NULL
) STRICT;

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    source TEXT NOT NULL,
    status TEXT NOT NULL,
    fault TEXT, -- the code of a FrameFault
    reason TEXT, -- what the code does not say, such as why a file cannot be read
    effect TEXT, -- JSON: its Effect on the slide, unless release 0.2.0 stored it
    position TEXT, -- JSON: a screened frame's FieldPosition
    digest BLOB -- SHA-256 of the pixels, where they could be read
) STRICT;
CREATE INDEX frames_of_slide ON frames (slide_id);

-- The picture of every screened frame and every gap. A cell lies at x * width / source_width in it.
CREATE TABLE fields (
    frame_id INTEGER PRIMARY KEY REFERENCES frames,
    source_width INTEGER NOT NULL,
    source_height INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    um_per_px REAL NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;

-- What later frames are registered against. Dropped once the slide can take no more of them.
CREATE TABLE footprints (
    frame_id INTEGER PRIMARY KEY REFERENCES frames,
    landmarks BLOB NOT NULL,
    sightings BLOB NOT NULL,
    links BLOB NOT NULL, -- empty, unless release 0.2.0 wrote the row: see schema_2.py
    texture BLOB NOT NULL
) STRICT;

CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    frame_id INTEGER NOT NULL REFERENCES frames,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    label TEXT NOT NULL,
    abnormality REAL NOT NULL,
    flagged INTEGER NOT NULL,
    members TEXT NOT NULL, -- JSON: member -> class -> probability
    fmmn_label TEXT, -- NULL where triage cleared the cell
    fmmn_membership REAL,
    certainty REAL NOT NULL DEFAULT 1, -- the finder's, that this is a nucleus
    audited INTEGER NOT NULL DEFAULT 0, -- the members judged it, though triage would have cleared it
    second_look INTEGER NOT NULL DEFAULT 0, -- counted in an earlier frame, whose edge had cut it
    not_squamous INTEGER -- 1 if it does not count toward adequacy
) STRICT;
CREATE INDEX cells_of_frame ON cells (frame_id);

-- Apart from cells, so that reading results does not page through pictures.
CREATE TABLE crops (
    cell_id INTEGER PRIMARY KEY REFERENCES cells,
    um_per_px REAL NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;
