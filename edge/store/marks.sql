-- Reviewers' marks. Only ever added to.
CREATE TABLE cell_marks (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    record TEXT NOT NULL -- JSON: a Mark
) STRICT;
CREATE INDEX cell_marks_of_slide ON cell_marks (slide_id);

-- Sign-offs that release 0.2.0 contested in another store. Its parcels do not hold the mark.
CREATE TABLE contested_signoffs (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    uid TEXT NOT NULL
) STRICT;
CREATE INDEX contested_signoffs_of_slide ON contested_signoffs (slide_id);

-- Word that another store has more of a slide than this one.
CREATE TABLE further_scans (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    frames INTEGER NOT NULL,
    fields INTEGER NOT NULL,
    gaps INTEGER NOT NULL
) STRICT;
CREATE INDEX further_scans_of_slide ON further_scans (slide_id);
