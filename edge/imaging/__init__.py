"""Pixels in, values out: decoding, scaling, calibration, frame checks and registration."""
