-- The files that a browser has chosen for a slide, written before the first of them is sent.
-- What became of each is in the frames of its source.
CREATE TABLE chosen_files (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    crc INTEGER, -- of samples of its bytes, unless the browser could not read them
    offered_for TEXT -- the source that it failed to replace
) STRICT;
CREATE INDEX chosen_files_of_slide ON chosen_files (slide_id);
