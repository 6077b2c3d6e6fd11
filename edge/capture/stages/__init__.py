"""Motorised stages: what each must do, and a driver for each kind."""
