-- The known diagnoses of reference slides. Only ever added to.
CREATE TABLE known_diagnoses (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    record TEXT NOT NULL -- JSON: a DiagnosisEntry
) STRICT;
CREATE INDEX known_diagnoses_of_slide ON known_diagnoses (slide_id);
