"""Finding where a frame overlaps earlier ones, so that no cell counts twice."""
