-- The name that heads this store's reports is the last one given.
CREATE TABLE laboratory_names (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL
) STRICT;
