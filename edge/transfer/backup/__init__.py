"""Checking a data folder, copying it to another disk, and merging such copies into a store."""
