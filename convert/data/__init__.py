"""Labelled images: reading them, their scales and laboratories, and splitting them by group."""
