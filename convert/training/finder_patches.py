"""What the finder is trained on: augmented patches of fields, with cells from elsewhere pasted in.

Single-cell images hold far more abnormal nuclei than the fields do. Debris is pasted likewise, or
the seam alone would give a nucleus away. A few patches are at a wrong scale, for it to estimate.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from convert.data.datasets import Dataset
from convert.data.partly_labelled import PartlyLabelledField
from convert.training.augment import degrade, random_pose, restain, warp
from convert.training.clumps import with_clump
from convert.training.finder_fields import FinderField, of_labelled, of_partly_labelled
from convert.training.finder_loss import TARGET_ZOOM, Phase
from convert.training.fitting import Batch, PendingBatch
from convert.training.spots import LARGE_UM, SMALL_UM, unlabelled_spots
from edge.imaging.crops import window
from edge.imaging.decoding import read_colour_image
from edge.imaging.pixels import Pixels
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
# Of patches, from fields that have only a mask or their slide's diagnosis.
PARTLY_LABELLED_SHARE = 0.25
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
        partly_labelled: Sequence[PartlyLabelledField] = (),
    ) -> None:
        self._batch_size, rng = batch_size, np.random.default_rng(0)
        self._fields = [of_labelled(field, abnormal, finder_um_per_px) for field in data.fields]
        self._misscaled: list[tuple[Pixels, float]] = []
        for field in data.fields:
            pixels, factor = field.read_normalized(), field.um_per_px / finder_um_per_px
            self._misscaled += [_misscaled(pixels, factor, rng) for _ in range(MISSCALED_EACH)]
        # Each kind gets as many patches, however few its fields are.
        kinds: dict[bool, list[FinderField]] = {}
        for other in partly_labelled:
            if taught := of_partly_labelled(other, finder_um_per_px):
                kinds.setdefault(other.mask is None, []).append(taught)
        self._others = list(kinds.values())
        self._abnormal_nuclei = [
            (field, point) for field in self._fields for point in field.points[field.is_abnormal]
        ]
        self._spots = [
            _Cutout(field.picture, spot, False, False)
            for field in self._fields
            for size_um in (SMALL_UM, LARGE_UM)
            for spot in unlabelled_spots(field.picture, field.points, finder_um_per_px, size_um)
        ]
        self._cells = []
        for cell in data.cell_images:
            factor = known_scale(cell.um_per_px) / finder_um_per_px
            picture = rescale(read_colour_image(cell.path), factor)
            middle = np.array(picture.shape[1::-1]) / 2
            self._cells.append(_Cutout(picture, middle, True, cell.label in abnormal))

    def __call__(self, phase: Phase, rng: Generator) -> list[PendingBatch]:
        area = sum(field.picture[..., 0].size for field in self._fields)
        return [partial(self._batch, phase, rng)] * max(1, area // (PATCH_PX**2 * self._batch_size))

    def _batch(self, phase: Phase, rng: Generator) -> Batch:
        patches = np.empty((self._batch_size, PATCH_PX, PATCH_PX, 3), np.float32)
        targets = np.zeros((self._batch_size, *[PATCH_PX // CELL_PX] * 2, 5), np.float32)
        for patch, target in zip(patches, targets, strict=True):
            if rng.random() < MISSCALED_SHARE:
                plain, target[..., TARGET_ZOOM] = self._misscaled[
                    rng.integers(len(self._misscaled))
                ]
                plain = np.rot90(plain, int(rng.integers(4)))[:: rng.choice([-1, 1])].copy()
            else:
                plain, target[:] = self._patch(phase, rng)
            unchanged = rng.random() < UNCHANGED_SHARE
            patch[:] = plain if unchanged else restain(degrade(plain, rng), rng)
        return patches, targets

    def _place(self, phase: Phase, rng: Generator) -> tuple[FinderField, np.ndarray]:
        fields = self._fields
        if self._others and rng.random() < PARTLY_LABELLED_SHARE:
            fields = self._others[rng.integers(len(self._others))]
        elif self._abnormal_nuclei and rng.random() < phase.abnormal_share:
            field, point = self._abnormal_nuclei[rng.integers(len(self._abnormal_nuclei))]
            return field, point + rng.uniform(-0.4, 0.4, 2) * PATCH_PX
        field = fields[rng.integers(len(fields))]
        return field, rng.uniform(0.05, 0.95, 2) * field.picture.shape[1::-1]

    def _patch(self, phase: Phase, rng: Generator) -> Batch:
        field, centre = self._place(phase, rng)
        pose, side = random_pose(rng, ZOOM), PATCH_PX // CELL_PX
        patch = warp(field.picture, centre[0], centre[1], pose, PATCH_PX).copy()
        known = np.ones((side, side, 2))
        if field.known is not None:
            known *= warp(field.known, centre[0], centre[1], pose * CELL_PX, side)

        # Past its edges a field is mirrored, and so are its nuclei.
        (height, width), (x, y) = field.picture.shape[:2], field.points.T
        mirrors = [(a, b) for a in (-x, x, 2 * width - x) for b in (-y, y, 2 * height - y)]
        points = (np.hstack(mirrors).T - centre) @ np.linalg.inv(pose).T + PATCH_PX / 2
        near = (np.abs(points - PATCH_PX / 2) < PATCH_PX * 0.6).all(axis=1)
        points, abnormal = points[near], np.tile(field.is_abnormal, len(mirrors))[near]

        taken = points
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
        zoom = np.full((side, side), -np.log2(abs(np.linalg.det(pose))) / 2)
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
        known[distance <= KNOWN_PX] = 1
        known[(distance > KNOWN_PX) & (distance < PASTE_PX / 2)] = 0
