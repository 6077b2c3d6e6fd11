"""Accuracy on public data that did not shape the bundle."""
