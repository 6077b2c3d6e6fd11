-- What a laboratory checks its own work by.

-- Only ever added to.
CREATE TABLE second_reads (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    kind TEXT NOT NULL, -- 'draw', 'call-off' or 'read'
    record TEXT NOT NULL -- JSON: a Draw, a CallOff or a BlindRead
) STRICT;
CREATE INDEX second_reads_of_slide ON second_reads (slide_id);

-- Derived, so that the slides which await a second read are found without a search.
CREATE TABLE second_reads_due (
    slide_id INTEGER PRIMARY KEY REFERENCES slides
) STRICT;

-- The marks of blind reads that are under way. They are no results, and never leave the store.
CREATE TABLE blind_marks (
    slide_id INTEGER NOT NULL REFERENCES slides,
    reader TEXT NOT NULL,
    record TEXT NOT NULL, -- JSON: a list of CellLabel, by this store's numbers
    PRIMARY KEY (slide_id, reader)
) STRICT;

-- The slides that a learnt version was made from, here or on the rig that scanned them.
CREATE TABLE taught_slides (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    version TEXT NOT NULL
) STRICT;
CREATE INDEX taught_slides_of_slide ON taught_slides (slide_id);

-- Which rig scanned a slide that was received.
CREATE TABLE slide_rigs (
    slide_id INTEGER PRIMARY KEY REFERENCES slides,
    rig TEXT NOT NULL,
    laboratory TEXT NOT NULL
) STRICT;
