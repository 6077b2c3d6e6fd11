"""Learning on site: a correction to the bundle, fitted to slides whose diagnoses are known."""
