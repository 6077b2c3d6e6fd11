"""The scanning station without its pages: scanning, calibrating and signing."""
