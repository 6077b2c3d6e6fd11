"""One slide: each frame is prepared, placed, judged and committed."""
