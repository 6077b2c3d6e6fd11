-- What has become of slides and frames since they were stored.

-- Only ever added to.
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL REFERENCES slides,
    record TEXT NOT NULL -- JSON: a Correction
) STRICT;
CREATE INDEX corrections_of_slide ON corrections (slide_id);

-- Derived from frames and corrections, so that a page need not go through them all. A frame that
-- was never a gap, withdrawn or taken again has no row.
CREATE TABLE frame_states (
    frame_id INTEGER PRIMARY KEY REFERENCES frames,
    slide_id INTEGER NOT NULL REFERENCES slides,
    state TEXT NOT NULL -- JSON: a FrameState
) STRICT;
CREATE INDEX frame_states_of_slide ON frame_states (slide_id);
