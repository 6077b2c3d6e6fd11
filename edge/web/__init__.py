"""The pages that `edge-screen serve` shows: a thin skin over `Station`."""
