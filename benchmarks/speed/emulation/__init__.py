"""Counting the instructions that an Arm program executes, under qemu."""
