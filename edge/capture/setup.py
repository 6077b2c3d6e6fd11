"""How a slide's frames are taken. It is fixed for the whole scan, and recorded with it."""

from dataclasses import dataclass

from edge.base.records import Origin, Specimen
from edge.imaging.calibration import Calibration
from edge.imaging.scaling import known_scale


@dataclass(frozen=True)
class Setup:
    um_per_px: float
    specimen: Specimen = Specimen.CONVENTIONAL
    origin: Origin = Origin.FILES
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "um_per_px", float(known_scale(self.um_per_px)))

    @classmethod
    def calibrated(
        cls,
        calibration: Calibration,
        specimen: Specimen = Specimen.CONVENTIONAL,
        origin: Origin = Origin.CAMERA,
    ) -> "Setup":
        return cls(calibration.um_per_px, specimen, origin, calibration)
