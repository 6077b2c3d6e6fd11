-- What keeps a store going for years.

-- Slides whose pictures are on another disk. A row goes when its slide is brought back.
CREATE TABLE archived_slides (
    slide_id INTEGER PRIMARY KEY REFERENCES slides,
    record TEXT NOT NULL, -- JSON: a Whereabouts
    freed INTEGER NOT NULL -- none of its pictures is left here
) STRICT;
CREATE INDEX archived_slides_to_free ON archived_slides (slide_id) WHERE NOT freed;

-- What is left of an archived slide's pictures: the cells that its report shows.
CREATE TABLE kept_pictures (
    cell TEXT PRIMARY KEY, -- JSON: a CellKey, by this store's numbers
    slide_id INTEGER NOT NULL REFERENCES slides,
    um_per_px REAL NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;
CREATE INDEX kept_pictures_of_slide ON kept_pictures (slide_id);

-- Each time that pictures came later than their frame, so that the next backup takes them.
CREATE TABLE later_pictures (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides
) STRICT;
CREATE INDEX later_pictures_of_slide ON later_pictures (slide_id);

-- Choices and reminders. They are no results, and so are outside the hash chain.
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) STRICT;

-- When each slide changed here, to the quarter of an hour. A signature may have been made long before.
CREATE TABLE changed_slides (
    at TEXT NOT NULL,
    slide_id INTEGER NOT NULL,
    PRIMARY KEY (at, slide_id)
) STRICT, WITHOUT ROWID;
