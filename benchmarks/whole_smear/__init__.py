"""Scanning a whole smear, on the simulated rig over a mosaic of real fields."""
