-- What the rest of the store is checked against. See chain.py and checksums.py.

-- Only ever added to, in the transaction that writes the rows it vouches for.
CREATE TABLE chain (
    id INTEGER PRIMARY KEY,
    slide_id INTEGER NOT NULL, -- 0 for what belongs to no slide
    kind TEXT NOT NULL,
    key ANY NOT NULL,
    digest BLOB NOT NULL, -- SHA-256 of the rows
    link BLOB NOT NULL -- SHA-256 of the link before and of this entry
) STRICT;
CREATE INDEX chain_of_slide ON chain (slide_id, kind, key);

-- Of the large rows, each of which is read alone: pictures, footprints and calibrations.
CREATE TABLE checksums (
    of_table TEXT NOT NULL,
    key ANY NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (of_table, key)
) STRICT, WITHOUT ROWID;
