"""One reader for each family of files. `decoding.py` chooses among them."""
