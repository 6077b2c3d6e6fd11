"""Measuring a bundle on labelled data, through the code that runs on the rig."""
