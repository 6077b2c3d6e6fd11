"""Fields whose cells have no class: those of diagnosed slides, and those with masks of nuclei."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from convert.data.classes import canonical, known_abnormal
from convert.data.datasets import Field
from convert.data.seen import fingerprint
from edge.base.errors import CallError, DataError
from edge.imaging.decoding import read_image
from edge.imaging.folders import images_in, visible_in
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import known_scale

MODEL_LABELS = Path(__file__).with_name("model_labelled_nuclei.csv")
# Masks hold leukocytes too, and a smaller nucleus may be one's.
LEAST_EPITHELIAL_UM2 = 40
# Of the largest circle inside it. A mask that is larger may be several nuclei that touch.
MOST_CIRCLES = 1.8
# Around a model's label, which is a point.
NUCLEUS_RADIUS_UM = 4.0


class Use(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


# Slides are few, and a figure for slides needs many, so every second one is only measured on.
_USES = (Use.TRAIN, Use.TEST, Use.VALIDATION, Use.TEST, Use.TRAIN, Use.TEST)


@dataclass(frozen=True, eq=False)
class KnownNuclei:
    """No epithelial nucleus lies outside the mask `possible`. `sure` (n, 2) has x, y of some."""

    sure: np.ndarray
    possible: np.ndarray


@dataclass(frozen=True)
class PartlyLabelledField:
    """`slide` is its folder, or its own path where slides are not known."""

    path: Path
    slide: Path
    um_per_px: float
    use: Use
    diagnosis: str | None = None
    mask: Path | None = None

    @property
    def is_normal(self) -> bool:
        return self.diagnosis is not None and not known_abnormal(self.diagnosis)

    @property
    def unlabelled(self) -> Field:
        return Field(self.path, str(self.slide), (), self.um_per_px)

    def read(self) -> Pixels:
        return self.unlabelled.read()

    def read_normalized(self) -> Pixels:
        return self.unlabelled.read_normalized()

    def nuclei(self, shape: tuple[int, ...]) -> KnownNuclei | None:
        """In a picture of `shape`, which is this field's. None where nothing is known of them."""
        if self.mask:
            masked = read_image(self.mask).max(axis=2) > 0
            if masked.shape != shape[:2]:
                raise DataError(f"{self.mask} is not the size of {self.path}.")
            return _in_mask(masked, self.um_per_px)
        labels = _model_labels().get(fingerprint(self.path.read_bytes()))
        if labels is None:
            return None
        possible = np.zeros(shape[:2], np.uint8)
        for x, y, _ in labels:
            cv2.circle(possible, (x, y), round(NUCLEUS_RADIUS_UM / self.um_per_px), 1, cv2.FILLED)
        sure = np.array([(x, y) for x, y, is_sure in labels if is_sure]).reshape(-1, 2)
        return KnownNuclei(sure, possible > 0)


def _in_mask(masked: np.ndarray, um_per_px: float) -> KnownNuclei:
    count, numbers, stats, centres = cv2.connectedComponentsWithStats(masked.astype(np.uint8))
    depths = cv2.distanceTransform(np.pad(masked, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    radii, areas = np.zeros(count, np.float32), stats[:, cv2.CC_STAT_AREA]
    np.maximum.at(radii, numbers[masked], depths[masked])
    is_large = areas * um_per_px**2 >= LEAST_EPITHELIAL_UM2
    return KnownNuclei(centres[is_large & (areas <= MOST_CIRCLES * np.pi * radii**2)] + 0.5, masked)


@cache
def _model_labels() -> dict[str, list[tuple[int, int, bool]]]:
    labels = defaultdict(list)
    with MODEL_LABELS.open(newline="") as file:
        for row in csv.DictReader(file):
            labels[row["image"]].append((int(row["x"]), int(row["y"]), row["nucleus"] == "yes"))
    return dict(labels)


def _folders_in(root: Path) -> list[Path]:
    if not root.is_dir():
        raise CallError(f"There is no folder at {root}.")
    return [path for path in visible_in(root) if path.is_dir()]


def _of_slides(root: Path, um_per_px: float) -> Iterator[PartlyLabelledField]:
    layout = "--slides takes a folder for each diagnosis, holding a folder of fields for each slide"
    classes = _folders_in(root)
    if not classes:
        raise DataError(f"{root} has no folders: {layout}.")
    for folder in classes:
        diagnosis = canonical(folder.name)
        slides = [slide for slide in _folders_in(folder) if images_in(slide)]
        if known_abnormal(diagnosis) is None:
            raise DataError(f"The name of {folder} is no diagnosis, such as NILM: {layout}.")
        if images_in(folder) or not slides:
            raise DataError(f"The pictures in {folder} are not sorted into slides: {layout}.")
        for at, slide in enumerate(slides):
            for path in images_in(slide):
                yield PartlyLabelledField(path, slide, um_per_px, _USES[at % len(_USES)], diagnosis)


def _with_masks(root: Path, um_per_px: float) -> Iterator[PartlyLabelledField]:
    folders = {folder.name.casefold(): images_in(folder) for folder in _folders_in(root)}
    if not (folders.get("images") and folders.get("masks")):
        raise DataError(f"--masks takes a folder with images/ and masks/, and {root} is none.")
    masks = {path.stem.casefold(): path for path in folders["masks"]}
    for at, path in enumerate(folders["images"]):
        if not (mask := masks.get(path.stem.casefold())):
            raise DataError(f"{path} has no mask of the same name in masks/.")
        yield PartlyLabelledField(path, path, um_per_px, _USES[at % len(_USES)], mask=mask)


def read_partly_labelled(
    slides: Sequence[tuple[Path, float]], masks: Sequence[tuple[Path, float]] = ()
) -> list[PartlyLabelledField]:
    """From folders, each with its µm per pixel."""
    return [
        field
        for read, folders in ((_of_slides, slides), (_with_masks, masks))
        for root, um_per_px in folders
        for field in read(root, known_scale(um_per_px))
    ]


def shaping_fingerprints(fields: Sequence[PartlyLabelledField]) -> frozenset[str]:
    """Of those that are not kept for test."""
    return frozenset(fingerprint(f.path.read_bytes()) for f in fields if f.use is not Use.TEST)
