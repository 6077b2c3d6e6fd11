"""Pure logic, which knows no file, SQL, HTTP or camera: fusion, triage, outcomes and signing."""
