"""A rig to practise on, which needs no camera and no slide."""

import zlib

from edge.base.names import barcode_key
from edge.base.records import Origin
from edge.capture import simulator
from edge.capture.source import Camera
from edge.capture.stages.stage import Stage
from edge.imaging.calibration import Exposure

# About the pace of a real preview, and of a practised hand.
SIMULATED_FRAME_INTERVAL_S = 0.15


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
        self.own_stage: Stage | None = None
        self._camera: simulator.SimulatedRig | None = None

    def probe(self) -> tuple[str, ...]:
        return ("simulator",)

    def on_smear(self, barcode: str, exposure: Exposure | None) -> Camera:
        if barcode != self._scanned:
            self.on_stage = self._scanned = barcode
        self._camera = simulator.demo_rig(self._seed_on_stage(), self._frame_interval_s)
        return self._camera

    def swap_slide(self, barcode: str) -> None:
        """Put that slide on, to be swept from its start. It stays until another ID is scanned."""
        self.on_stage = barcode if self._differs(barcode) else self._scanned
        if self._camera:
            self._camera.swap_slide(*simulator.demo_slide(self._seed_on_stage()))

    @property
    def swapped(self) -> bool:
        """Whether the slide on the stage is another than the one that was last scanned."""
        return self._differs(self.on_stage)

    def _differs(self, barcode: str) -> bool:
        return barcode_key(barcode) != barcode_key(self._scanned)

    def _seed_on_stage(self) -> int:
        if self._seed is None or self.swapped:
            return zlib.crc32(self.on_stage.encode())
        return self._seed

    def on_empty_glass(self) -> Camera:
        return simulator.empty_field_rig()

    def on_micrometer(self, exposure: Exposure | None = None) -> Camera:
        return simulator.micrometer_rig()
