"""Choosing a bundle's thresholds, FMMN and slide rule on validation data."""
