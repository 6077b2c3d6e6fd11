"""Capturing with a live camera: what a sweep by hand and a motorised scan share, and the first."""
