"""Where the nucleus is, in a picture of one cell."""

import cv2
import numpy as np

from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize

SIDE = 48
# In those pixels: a nucleus is darker than its surroundings at one of these sizes.
BLURS = (1.5, 2.5, 4.0)
# A neighbour's nucleus may lie at the picture's edge.
CENTRE_SPREAD = 0.3


def dark_spot(pixels: Pixels) -> tuple[float, float]:
    """Its x and y, as shares of the picture's width and height."""
    dark = -np.log(resize(pixels, SIDE, SIDE).mean(axis=2, dtype=np.float32) + 8)

    def blurred(sigma: float) -> np.ndarray:
        return np.asarray(cv2.GaussianBlur(dark, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE))

    spots = np.max([blurred(sigma) - blurred(3 * sigma) for sigma in BLURS], axis=0)
    places = (np.arange(SIDE) + 0.5) / SIDE
    central = np.exp(-(((places - 0.5) / CENTRE_SPREAD) ** 2) / 2)
    y, x = np.unravel_index((spots * np.outer(central, central)).argmax(), spots.shape)
    return float(places[x]), float(places[y])


def spot_width(pixels: Pixels) -> float:
    """In pixels: twice the distance from the dark spot at which the picture lightens fastest."""
    grey, (across, down) = pixels.mean(axis=2, dtype=np.float32), dark_spot(pixels)
    centre, reach = (across * grey.shape[1], down * grey.shape[0]), 0.45 * min(grey.shape)
    rays = cv2.warpPolar(grey, (SIDE, SIDE), centre, reach, cv2.WARP_FILL_OUTLIERS)
    profile = np.median(rays, axis=0)
    return float(2 * reach * ((profile[4:] - profile[:-4]).argmax() + 2) / SIDE)


def around_dark_spot(pixels: Pixels, side: int) -> Pixels:
    """With the picture's edges repeated, since a mirror so near would show a second nucleus."""
    across, down = dark_spot(pixels)
    centre = across * pixels.shape[1], down * pixels.shape[0]
    return np.asarray(cv2.getRectSubPix(pixels, (side, side), centre))
