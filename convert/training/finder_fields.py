"""Fields at the finder's scale, with what is known of each place in them."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from convert.data.datasets import Field
from convert.data.matching import positions
from convert.data.partly_labelled import PartlyLabelledField
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale

# A bump reaches this far past its nucleus's outline.
MARGIN_PX = 5
# What is left of a sure nucleus's mask beyond this is unknown, like any other.
SURE_RADIUS_PX = 18


@dataclass(frozen=True, eq=False)
class FinderField:
    """`points` (n, 2) are its nuclei, of which some `is_abnormal`.

    `known` (rows, columns, 2) is 1 where it is known whether a nucleus is there, and likewise an
    abnormal one. It is None where everything is.
    """

    picture: Pixels
    points: np.ndarray
    is_abnormal: np.ndarray
    known: np.ndarray | None = None


def of_labelled(field: Field, abnormal: Collection[str], um_per_px: float) -> FinderField:
    factor = field.um_per_px / um_per_px
    return FinderField(
        rescale(field.read_normalized(), factor),
        positions(field.nuclei) * factor,
        np.array([nucleus.label in abnormal for nucleus in field.nuclei], bool),
    )


def of_partly_labelled(field: PartlyLabelledField, um_per_px: float) -> FinderField | None:
    """None where it has nothing to teach: any place on an abnormal slide may be anything."""
    pixels, factor = field.read_normalized(), field.um_per_px / um_per_px
    picture, nuclei = rescale(pixels, factor), field.nuclei(pixels.shape)
    if not (nuclei or field.is_normal):
        return None
    points, empty = np.empty((0, 2)), np.zeros(picture.shape[:2], np.uint8)
    if nuclei:
        points = nuclei.sure * factor
        outside = cv2.resize((~nuclei.possible).astype(np.uint8), picture.shape[1::-1])
        empty = (cv2.distanceTransform(outside, cv2.DIST_L2, 3) > MARGIN_PX).astype(np.uint8)
    settled = empty.copy()
    for x, y in points.astype(int).tolist():
        cv2.circle(settled, (x, y), SURE_RADIUS_PX, 1, cv2.FILLED)
    known = np.dstack([settled, empty | field.is_normal])
    return FinderField(picture, points, np.zeros(len(points), bool), known)
