"""Settings of the whole process, which `edge-screen` makes before NumPy is loaded."""

import atexit
import ctypes
import gc
import os
import sys

# Parameters of glibc's mallopt(3).
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_MB = 1 << 20


def tune() -> None:
    """Does nothing inside another program, which has loaded NumPy and has settings of its own."""
    if "numpy" in sys.modules:
        return
    # The matrices here are small, and BLAS's threads would spin on cores that --threads left out.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    # In small blocks, a large picture is decoded into the gaps that the last frame's work left.
    os.environ["PILLOW_BLOCK_SIZE"] = "1m"
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # By default a frame's buffers go back to the kernel and are faulted in again for the next,
        # at a cost like that of decoding it. Now all threads share them, except the very large.
        mallopt(_TRIM_THRESHOLD, 32 * _MB)
        mallopt(_MMAP_THRESHOLD, 8 * _MB)
        mallopt(_ARENA_MAX, 1)
    # Searching the libraries for garbage, as they load and again at exit, would take a tenth of a
    # short run.
    gc.disable()
    import cv2

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    # --threads goes to the workers and the models. No environment variable stops Debian's OpenCV
    # from starting its own.
    cv2.setNumThreads(1)
