"""Multiplying matrices with OpenCV. On a Pi, apt's NumPy has only the slow reference BLAS."""

import cv2
import numpy as np


def product_of(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two float32 matrices."""
    return cv2.gemm(left, right, 1, np.empty(0), 0)
