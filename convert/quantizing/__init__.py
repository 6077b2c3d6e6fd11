"""Making each model smaller and faster, and checking that it still answers as before."""
