-- What other bundles made of slides' stored pictures. Only ever added to.
CREATE TABLE rescreens (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    record TEXT NOT NULL -- JSON: a Rescreen
) STRICT;
CREATE INDEX rescreens_of_slide ON rescreens (slide_id);
