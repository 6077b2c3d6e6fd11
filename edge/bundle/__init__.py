"""The models as they come from the workstation: their manifest, files and interpreter."""
