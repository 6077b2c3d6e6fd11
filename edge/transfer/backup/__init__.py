"""Backing a data folder up to another disk, checking either, and merging backups into a store."""
