"""Whole slides' files and videos: whether they give the same cells, and in what time and memory."""
