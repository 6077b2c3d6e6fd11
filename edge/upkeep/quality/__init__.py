"""A laboratory's checks of its own work: each month's figures, and local validation."""
