"""Kills and power cuts at random instants of everything that writes. See `__main__.py`."""
