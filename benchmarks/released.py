"""The small synthetic store and bundle that release 0.2.0 wrote, which are quick to work with."""

from pathlib import Path

RELEASED = Path(__file__).parents[1] / "tests" / "support" / "released" / "0.2.0"
