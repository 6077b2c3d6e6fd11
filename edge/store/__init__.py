"""The data folder: one SQLite file behind `store.Store`, and the installed bundles."""
