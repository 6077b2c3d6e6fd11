"""Recognising ground that a scan has already seen, so that no cell counts twice."""
