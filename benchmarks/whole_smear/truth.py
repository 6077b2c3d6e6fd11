"""A simulated rig that remembers where each frame really was, and what follows from that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.whole_smear.mosaic import SIZE, UM_PER_PX, Mosaic
from edge.base.records import Frame, Status
from edge.capture.simulator import Pose, SimulatedRig
from edge.capture.source import Shot
from edge.imaging.registration.positions import lay_out
from edge.imaging.skew import Skew
from edge.store.store import Store

VIEW_UM = complex(*SIZE) * UM_PER_PX
SQUARE_UM = 8
NEIGHBOURS_UM = 400


class WatchedRig(SimulatedRig):
    """Each shot is named for its number, by which its pose is in `shown`."""

    def __init__(self, mosaic: Mosaic, poses: Iterable[Pose], seed: int = 0) -> None:
        super().__init__(mosaic, UM_PER_PX, poses, SIZE, seed)
        self.shown: list[Pose] = []

    def _shot(self, pose: Pose) -> Shot:
        self.shown.append(pose)
        return replace(super()._shot(pose), source=str(len(self.shown) - 1))

    def pose_of(self, source: str) -> Pose:
        return self.shown[int(source.split()[0])]

    def rectangle(self, source: str) -> tuple[complex, complex]:
        """The corner and size in µm of a frame, once its skew is undone."""
        pose = self.pose_of(source)
        skew = Skew.of(pose.speed * UM_PER_PX, self.readout_s, VIEW_UM.imag)
        return complex(pose.x, pose.y) * UM_PER_PX + skew.corner(VIEW_UM.imag), skew.size(VIEW_UM)

    def flagged(self, frames: Iterable[Frame]) -> np.ndarray:
        """Where they are, as x + iy in µm."""
        return np.array(
            [
                self.rectangle(frame.source)[0] + complex(cell.x, cell.y) * UM_PER_PX
                for frame in frames
                for cell in frame.cells
                if cell.flagged
            ]
        )


def squares(mosaic: Mosaic, rectangles: Iterable[tuple[complex, complex]]) -> np.ndarray:
    size = mosaic.size_um / SQUARE_UM
    ground = np.zeros((round(size.imag), round(size.real)), bool)
    for corner, sides in rectangles:
        low, high = corner / SQUARE_UM, (corner + sides) / SQUARE_UM
        left, top, right, bottom = (
            max(0, round(n)) for n in (low.real, low.imag, high.real, high.imag)
        )
        ground[top:bottom, left:right] = True
    return ground


def screened(store: Store, slide_id: int) -> Iterator[Frame]:
    return (f for f in store.frames.of_slide(slide_id) if f.status is Status.SCREENED)


@dataclass(frozen=True)
class MapErrors:
    """The worst error in the way from a field to its neighbours, in µm, and to those that are at
    least half the slide away, as a share. `joined` is the share of fields in the largest part."""

    joined: float
    near_um: float
    far_share: float

    def __str__(self) -> str:
        return f"{self.near_um:.1f} µm, {self.far_share:.2%} ({self.joined:.1%} joined)"


def map_errors(store: Store, slide_id: int, true_corners: Iterable[complex]) -> MapErrors:
    """Of the corners of the fields that have cells, whose places follow from those."""
    places = lay_out([*store.frames.positions(slide_id).values()])
    parts = np.array([place.part for place in places])
    has_cells = np.array([bool(frame.cells) for frame in screened(store, slide_id)])
    joined = (parts == np.bincount(parts).argmax()) & has_cells
    true = np.array([*true_corners])[joined]
    found = np.array([complex(place.x_um, place.y_um) for place in places])[joined]
    near, far, span = 0.0, 0.0, max(np.ptp(true.real), np.ptp(true.imag))
    for here, there in zip(true, found, strict=True):
        apart, error = abs(true - here), abs((found - there) - (true - here))
        near = max(near, error[apart < NEIGHBOURS_UM].max())
        far = max(far, (error / apart.clip(1))[apart > span / 2].max(initial=0))
    return MapErrors(float(joined[has_cells].mean()), near, far)
