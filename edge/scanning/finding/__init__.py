"""Finding a stored cell on the glass again, by hand or by motor. Nothing here stores anything."""
