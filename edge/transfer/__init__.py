"""Results leaving and entering a store: reports, tables, FHIR, parcels and backups."""
