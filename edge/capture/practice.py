"""A rig to practise on, which needs no camera and no slide."""

import zlib
from collections.abc import Iterator

from edge.base.names import barcode_key
from edge.base.records import Origin
from edge.capture import simulator
from edge.capture.motions import Mounting
from edge.capture.put_back import PracticeSlide
from edge.capture.source import Camera
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits
from edge.imaging.calibration import Exposure
from edge.imaging.synthetic import UM_PER_PX

# About the pace of a real preview, and of a practised hand.
SIMULATED_FRAME_INTERVAL_S = 0.15
# A motorised scan takes many more pictures, and waits this share of that for each.
MOTORISED_SHARE = 0.25
STAGE_LIMITS, STAGE_BACKLASH_UM = Limits(1100, 900, 100), (30, 20, 4)


class PracticeRig:
    """The simulator. It keeps its own calibrations, lest a real scan pick one up.

    Without a `seed` each ID has a smear of its own, so that a resumed scan finds its fields again.
    `on_stage` is the ID of the slide under the camera.
    """

    origin = Origin.SIMULATOR

    def __init__(
        self, frame_interval_s: float = SIMULATED_FRAME_INTERVAL_S, seed: int | None = None
    ) -> None:
        self._frame_interval_s, self._seed = frame_interval_s, seed
        own = simulator.empty_field_rig().calibration()
        self.own_calibrations = {own.objective: own}
        self.on_stage = self._scanned = ""
        self.own_stage = SimulatedStage(STAGE_LIMITS, STAGE_BACKLASH_UM)
        self._camera: simulator.SimulatedRig | None = None
        self.put_back: PracticeSlide | None = None

    def probe(self) -> tuple[str, ...]:
        return ("simulator",)

    def on_smear(self, barcode: str, exposure: Exposure | None) -> Camera:
        if barcode != self._scanned:
            self.on_stage = self._scanned = barcode
        interval_s = self._frame_interval_s * (MOTORISED_SHARE if self.own_stage.is_open else 1)
        smear, poses = self._slide_on_stage()
        self._camera = simulator.SimulatedRig(
            smear, UM_PER_PX, poses, seed=self._seed_on_stage(), frame_interval_s=interval_s
        )
        return self._camera

    def on_slide_put_back(self, barcode: str) -> Camera:
        """That slide, not quite as it lay. It stays as it is left until another is put back."""
        if not (self.put_back and self.put_back.barcode == barcode):
            seed = zlib.crc32(barcode.encode()) if self._seed is None else self._seed
            self.put_back = PracticeSlide(barcode, seed, self.own_stage)
        return self.put_back.camera(self._frame_interval_s * MOTORISED_SHARE)

    def swap_slide(self, barcode: str) -> None:
        """Put that slide on, to be swept from its start. It stays until another ID is scanned."""
        self.on_stage = barcode if self._differs(barcode) else self._scanned
        if self._camera:
            self._camera.swap_slide(*self._slide_on_stage())

    @property
    def swapped(self) -> bool:
        """Whether the slide on the stage is another than the one that was last scanned."""
        return self._differs(self.on_stage)

    def _differs(self, barcode: str) -> bool:
        return barcode_key(barcode) != barcode_key(self._scanned)

    def _slide_on_stage(self) -> tuple[simulator.Glass, Iterator[simulator.Pose]]:
        """The motors move it while they are switched on, and otherwise a hand does."""
        smear, by_hand = simulator.demo_slide(self._seed_on_stage())
        spare = complex(*smear.shape[1::-1]) - complex(*simulator.FRAME_SIZE)
        mounting = Mounting(self.own_stage, spare * UM_PER_PX / 2)
        return smear, mounting.poses(UM_PER_PX) if self.own_stage.is_open else by_hand

    def _seed_on_stage(self) -> int:
        if self._seed is None or self.swapped:
            return zlib.crc32(self.on_stage.encode())
        return self._seed

    def on_empty_glass(self) -> Camera:
        return simulator.empty_field_rig()

    def on_micrometer(self, exposure: Exposure | None = None) -> Camera:
        return simulator.micrometer_rig()
