"""Taking results away: tables, FHIR, reports, training cells, and parcels for another store."""
