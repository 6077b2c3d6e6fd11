-- Pictures of a cell at several heights of focus, which only a motorised stage can take.
CREATE TABLE focal_planes (
    cell_id INTEGER PRIMARY KEY REFERENCES cells,
    planes TEXT NOT NULL, -- JSON: each one's offset in µm, µm per pixel and length in bytes
    jpegs BLOB NOT NULL -- one after another
) STRICT;
