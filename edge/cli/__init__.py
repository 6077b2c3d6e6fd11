"""The `edge-screen` command: a thin skin over `Station`."""
