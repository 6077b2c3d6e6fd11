"""What the finder is trained on: augmented patches of fields, with cells from elsewhere pasted in.

Single-cell images hold far more abnormal nuclei than the fields do. Debris is pasted likewise, or
the seam alone would give a nucleus away. A few patches are at a wrong scale, for it to estimate.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from convert.data.datasets import Dataset
from convert.data.matching import positions
from convert.training.augment import degrade, random_pose, restain, warp
from convert.training.clumps import with_clump
from convert.training.finder_loss import Phase
from convert.training.fitting import Batch, PendingBatch
from convert.training.spots import LARGE_UM, SMALL_UM, unlabelled_spots
from edge.imaging.crops import window
from edge.imaging.decoding import Pixels, read_colour_image
from edge.imaging.scaling import known_scale, rescale, resize
from edge.screening.finder import CELL_PX

PATCH_PX = 160
ZOOM = 0.25
# Tries for each patch. One that would cover a nucleus is dropped.
PASTES = 4
PASTE_PX = 48
PASTED_DEBRIS_SHARE = 0.45
DRAWN_CLUMP_SHARE = 0.4
# Patches at a wrong scale: their share, how many are cut from each field, and the most doublings.
MISSCALED_SHARE, MISSCALED_EACH, MISSCALED_BY = 0.125, 16, 1.7
# So that the training images' own look is learnt too.
UNCHANGED_SHARE = 0.2
# Beyond this a pasted picture may show other nuclei, so the loss passes over the rest of it.
KNOWN_PX = 9

_FROM_MIDDLE = np.hypot(*(np.mgrid[:PASTE_PX, :PASTE_PX] - (PASTE_PX - 1) / 2))
_OPACITY = np.clip((PASTE_PX / 2 - _FROM_MIDDLE) / 6, 0, 1)[..., None].astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Cutout:
    picture: Pixels
    point: np.ndarray
    is_nucleus: bool
    is_abnormal: bool


def target_heat(points: np.ndarray, side: int, sigma: float) -> np.ndarray:
    """A bump at each of `points` (n, 2), given as x, y in pixels of a patch `side` pixels wide."""
    centres = np.arange(side // CELL_PX) + 0.5
    across, down = (
        np.exp(-((centres - points[:, axis, None] / CELL_PX) ** 2) / (2 * sigma**2))
        for axis in (0, 1)
    )
    return np.asarray((down[:, :, None] * across[:, None, :]).max(axis=0, initial=0))


class PatchBatches:
    """Makes batches of augmented patches, as many in an epoch as would cover the fields once."""

    def __init__(
        self,
        data: Dataset,
        abnormal: Collection[str],
        finder_um_per_px: float,
        batch_size: int,
    ) -> None:
        self._batch_size = batch_size
        self._pictures: list[Pixels] = []
        self._misscaled: list[tuple[Pixels, float]] = []
        self._points: list[np.ndarray] = []
        rng = np.random.default_rng(0)
        for field in data.fields:
            pixels, factor = field.read_normalized(), field.um_per_px / finder_um_per_px
            self._pictures.append(rescale(pixels, factor))
            self._misscaled += [_misscaled(pixels, factor, rng) for _ in range(MISSCALED_EACH)]
            self._points.append(positions(field.nuclei) * factor)
        self._abnormal = [np.array([n.label in abnormal for n in f.nuclei]) for f in data.fields]
        self._abnormal_nuclei = [
            (field, point)
            for field, points in enumerate(self._points)
            for point in points[self._abnormal[field]]
        ]
        self._spots = [
            _Cutout(picture, spot, False, False)
            for picture, points in zip(self._pictures, self._points, strict=True)
            for size_um in (SMALL_UM, LARGE_UM)
            for spot in unlabelled_spots(picture, points, finder_um_per_px, size_um)
        ]
        self._cells = []
        for cell in data.cell_images:
            factor = known_scale(cell.um_per_px) / finder_um_per_px
            picture = rescale(read_colour_image(cell.path), factor)
            middle = np.array(picture.shape[1::-1]) / 2
            self._cells.append(_Cutout(picture, middle, True, cell.label in abnormal))

    def __call__(self, phase: Phase, rng: Generator) -> list[PendingBatch]:
        area = sum(picture.shape[0] * picture.shape[1] for picture in self._pictures)
        return [partial(self._batch, phase, rng)] * max(1, area // (PATCH_PX**2 * self._batch_size))

    def _batch(self, phase: Phase, rng: Generator) -> Batch:
        patches = np.empty((self._batch_size, PATCH_PX, PATCH_PX, 3), np.float32)
        targets = np.zeros((self._batch_size, *[PATCH_PX // CELL_PX] * 2, 4), np.float32)
        for patch, target in zip(patches, targets, strict=True):
            if rng.random() < MISSCALED_SHARE:
                plain, target[..., 3] = self._misscaled[rng.integers(len(self._misscaled))]
                plain = np.rot90(plain, int(rng.integers(4)))[:: rng.choice([-1, 1])].copy()
            else:
                plain, target[:] = self._patch(phase, rng)
            unchanged = rng.random() < UNCHANGED_SHARE
            patch[:] = plain if unchanged else restain(degrade(plain, rng), rng)
        return patches, targets

    def _place(self, phase: Phase, rng: Generator) -> tuple[int, np.ndarray]:
        if self._abnormal_nuclei and rng.random() < phase.abnormal_share:
            field, point = self._abnormal_nuclei[rng.integers(len(self._abnormal_nuclei))]
            return field, point + rng.uniform(-0.4, 0.4, 2) * PATCH_PX
        field = int(rng.integers(len(self._pictures)))
        return field, rng.uniform(0.05, 0.95, 2) * self._pictures[field].shape[1::-1]

    def _patch(self, phase: Phase, rng: Generator) -> Batch:
        field, centre = self._place(phase, rng)
        picture, pose = self._pictures[field], random_pose(rng, ZOOM)
        patch = warp(picture, centre[0], centre[1], pose, PATCH_PX).copy()

        # Past its edges a field is mirrored, and so are its nuclei.
        (height, width), (x, y) = picture.shape[:2], self._points[field].T
        mirrors = [(a, b) for a in (-x, x, 2 * width - x) for b in (-y, y, 2 * height - y)]
        points = (np.hstack(mirrors).T - centre) @ np.linalg.inv(pose).T + PATCH_PX / 2
        near = (np.abs(points - PATCH_PX / 2) < PATCH_PX * 0.6).all(axis=1)
        points, abnormal = points[near], np.tile(self._abnormal[field], len(mirrors))[near]

        taken, known = points, np.ones((PATCH_PX // CELL_PX,) * 2)
        for _ in range(PASTES if self._cells and self._spots else 0):
            at = rng.integers(PASTE_PX // 2, PATCH_PX - PASTE_PX // 2 + 1, 2)
            if (np.hypot(*(taken - at).T) < PASTE_PX * 0.7).any():
                continue
            pool = self._spots if rng.random() < PASTED_DEBRIS_SHARE else self._cells
            pasted = pool[rng.integers(len(pool))]
            _paste(pasted, at, patch, known, rng)
            taken = np.vstack([taken, at])
            if pasted.is_nucleus:
                points, abnormal = np.vstack([points, at]), np.append(abnormal, pasted.is_abnormal)
        heat = [target_heat(kept, PATCH_PX, phase.sigma) for kept in (points, points[abnormal])]
        zoom = np.full_like(known, -np.log2(abs(np.linalg.det(pose))) / 2)
        return patch, np.dstack([*heat, known, zoom])


def _misscaled(pixels: Pixels, factor: float, rng: Generator) -> tuple[Pixels, float]:
    """Cut from the full-sized field, so that blur does not give an enlargement away."""
    zoom = rng.uniform(-MISSCALED_BY, MISSCALED_BY)
    side = round(PATCH_PX / factor / 2**zoom)
    left, top = rng.integers(np.maximum(1, np.subtract(pixels.shape[1::-1], side))).tolist()
    return resize(window(pixels, left, top, side, side), PATCH_PX, PATCH_PX), zoom


def _paste(what: _Cutout, at: np.ndarray, patch: Pixels, known: np.ndarray, rng: Generator) -> None:
    x, y = what.point
    left, top = at - PASTE_PX // 2
    under = patch[top : top + PASTE_PX, left : left + PASTE_PX]
    if not what.is_nucleus and rng.random() < DRAWN_CLUMP_SHARE:
        over = with_clump(under, rng)
    else:
        over = warp(what.picture, x, y, random_pose(rng, ZOOM), PASTE_PX)
    under[:] = over * _OPACITY + under * (1 - _OPACITY) + 0.5
    centres = (np.arange(len(known)) + 0.5) * CELL_PX
    distance = np.hypot(centres - at[0], centres[:, None] - at[1])
    if what.is_nucleus:
        known[(distance > KNOWN_PX) & (distance < PASTE_PX / 2)] = 0
