"""Scanning a slide with a motorised stage. The pictures, and not its steps, say where it is."""
