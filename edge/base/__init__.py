"""What every other package needs: errors, records, codes, the clock, safe files and translation."""
