"""Giving freed memory back to the system."""

import ctypes
import sys

# Below this, faulting the pages in again would cost a frame more than they are worth.
LARGE_FRAME_PX = 6_000_000
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back_after(frame_px: int) -> None:
    """glibc keeps what a step has freed, and a large frame's next arrays would come on top."""
    if _TRIM and frame_px > LARGE_FRAME_PX:
        _TRIM(0)
