"""Where frames come from: drivers only, behind the two shapes in `source.py`."""
