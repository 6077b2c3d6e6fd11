"""Looking after a rig: its health, its speed, and learning from its signed slides."""
