"""Whether a resumed scan tells its own slide from another patient's, on real fields.

    python -m benchmarks.identity ../shared/data

Each laboratory's fields are divided in two by slide, or by field where slides are not known. One
half is stored, and the other is shown to it through the simulated camera: none should be taken for
it. The stored ones are then shown again, shifted. Each is done again with dust on the camera.

Three of SIPaKMeD's others are rightly taken for it, being second photographs of the same cells:
Dyskeratotic 118 of 117, and Superficial-Intermediate 021 of 032 and 044 of 048.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.labs import CRIC_UM_PER_PX, LBC_UM_PER_PX, SIPAKMED_UM_PER_PX
from edge.capture.simulator import Pose, SimulatedRig
from edge.imaging.calibration import FlatField
from edge.imaging.decoding import read_image
from edge.imaging.pixels import Pixels
from edge.imaging.registration.footprint import SIGHTING, Footprint, FrameLandmarks
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.scaling import rescale
from edge.imaging.views import Views
from edge.scanning.slide_map import SlideMap

UM_PER_PX = 0.47
# The camera sees this share of a picture each way, and comes back to it shifted by the rest.
SEEN = 0.8
SPECKS, SPECK_UM = 8, 4.0


def labs(data: Path) -> Iterator[tuple[str, float, list[list[Path]]]]:
    """Each with its scale, and its fields by slide."""
    yield "CRIC", CRIC_UM_PER_PX, [[path] for path in sorted(data.glob("cric/images/*"))]
    yield (
        "SIPaKMeD",
        SIPAKMED_UM_PER_PX,
        [[path] for path in sorted(data.glob("sipakmed/*/*/*.jpg"))],
    )
    yield "LBC", LBC_UM_PER_PX, [sorted(slide.iterdir()) for slide in sorted(data.glob("lbc/*/*"))]


class Camera:
    """Its `specks` of dust came after it was calibrated."""

    def __init__(self, size: tuple[int, int], specks: int) -> None:
        self._rig = SimulatedRig(np.zeros((1, 1, 3), np.uint8), UM_PER_PX, [], size)
        self._flat_field = FlatField(self._rig.calibration())
        dust = np.ones(size[::-1], np.float32)
        for at in (np.random.default_rng(0).random((specks, 2)) * size).astype(int).tolist():
            cv2.circle(dust, at, round(SPECK_UM / UM_PER_PX), (0.4,), cv2.FILLED)
        self._dust = cv2.GaussianBlur(dust, (0, 0), 2)[..., None]

    def sees(self, field: Pixels, shift: float = 0.0) -> FrameLandmarks:
        self._rig.swap_slide(field)
        raw = self._rig.photograph(Pose(shift * field.shape[1], shift * field.shape[0]))
        pixels = self._flat_field.correct((raw * self._dust).astype(np.uint8))
        return FrameLandmarks(Views(pixels, UM_PER_PX).texture)


def recognised(
    stored: Sequence[Pixels], others: Sequence[Pixels], specks: int
) -> tuple[int, int, int]:
    """How many of the stored fields when seen again, how many when shifted, and of the others."""
    height, width = (round(side * SEEN) for side in stored[0].shape[:2])
    camera, footprints = Camera((width, height), specks), list[Footprint]()
    slide_map = SlideMap(UM_PER_PX, footprints.__getitem__)
    for field in stored:
        footprints.append(camera.sees(field).footprint(np.zeros(0, SIGHTING)))
        slide_map.add(footprints[-1], FieldPosition(()))

    def shown(fields: Sequence[Pixels], shift: float = 0.0) -> int:
        return sum(slide_map.holds(camera.sees(field, shift)) for field in fields)

    return shown(stored), shown(stored, 1 - SEEN), shown(others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    print("Lab       Specks  Stored  Again  Shifted  Others  Taken for it")
    for name, um_per_px, slides in labs(parser.parse_args().data):
        stored, others = (
            [rescale(read_image(p), um_per_px / UM_PER_PX) for s in slides[half::2] for p in s]
            for half in (0, 1)
        )
        for specks in (0, SPECKS):
            again, shifted, false = recognised(stored, others, specks)
            counts = f"{len(stored):7} {again:6} {shifted:8} {len(others):7} {false:13}"
            print(f"{name:9} {specks:6} {counts}")
    glass = [np.full((480, 640, 3), 247, np.uint8)]
    for specks in (8, 16, 32, 64):
        print(f"Bare glass, {specks} specks, taken for it: {recognised(glass, glass, specks)[2]}")


if __name__ == "__main__":
    main()
