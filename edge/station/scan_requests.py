"""From what a person asks for to a stored slide. Every way of scanning starts here."""

from dataclasses import dataclass, replace
from typing import TypedDict

from edge.base.errors import CallError
from edge.base.names import checked_barcode
from edge.base.records import Origin, Specimen
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.imaging.scaling import known_scale
from edge.scanning.scan import Scan, begin_scan
from edge.station.calibrating import Calibrating
from edge.station.correcting import discard_if_unread
from edge.store import room
from edge.store.store import Store

# Rounding and a micrometer's own error stay well within this. Two objectives differ by far more.
SCALE_TOLERANCE = 0.05


class ScanOptions(TypedDict, total=False):
    """The scale is typed, or is that of a calibrated `objective`. A specimen is conventional
    unless it is said to be otherwise. With `resume`, what is left out stays as it was begun."""

    um_per_px: float | None
    objective: str | None
    specimen: Specimen | str | None
    resume: bool


@dataclass(frozen=True)
class ScanRequest:
    barcode: str
    um_per_px: float | None = None
    objective: str | None = None
    specimen: Specimen | str | None = None
    resume: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "barcode", checked_barcode(self.barcode))
        if self.um_per_px is not None and self.objective is not None:
            raise CallError(
                "Give --um-per-px or --objective, not both: an objective has its scale."
            )
        if self.specimen not in (None, *Specimen):
            raise CallError(f"A specimen is {' or '.join(Specimen)}, not {self.specimen}.")


@dataclass(frozen=True)
class ScanPlan:
    """A request that has been checked, with nothing stored yet. `slide_id` is the one resumed."""

    store: Store
    barcode: str
    setup: Setup
    slide_id: int | None

    def open(self, bundle: Bundle, frames: int) -> Scan:
        """There must be room for a scan of so many `frames` in all."""
        if self.slide_id is None:
            room.check_room(self.store.folder, frames)
            return begin_scan(self.store, self.barcode, self.setup, bundle)
        room.check_room(self.store.folder, frames - len(self.store.frames.ids(self.slide_id)))
        scan = Scan(self.store, self.slide_id)
        scan.check_bundle(bundle)
        return scan


def plan_scan(
    store: Store,
    calibrating: Calibrating,
    request: ScanRequest,
    origin: Origin,
    with_camera: bool = False,
    stated_um_per_px: float | None = None,
) -> ScanPlan:
    """`stated_um_per_px` is the source's own word on its scale."""
    slide_id, begun = None, None
    if request.resume:
        store.slides.check_resumable(slide_id := store.slides.id_of(request.barcode))
        begun = store.slides.setup(slide_id)
    else:
        for holder in store.slides.holders(request.barcode):
            discard_if_unread(store, holder)  # A power cut, or a page that was left, leaves one.
        store.slides.check_unused(request.barcode)
    if not (begun or request.um_per_px is not None or request.objective is not None):
        request = replace(request, um_per_px=stated_um_per_px)
    setup = _setup(calibrating, request, origin, with_camera, begun)
    if begun and begun != setup:
        raise CallError(
            f"Slide {request.barcode} was begun as {begun.specimen}, from {begun.origin}, at"
            f" {begun.um_per_px:g} µm per pixel: resume it likewise, or use a new ID."
        )
    if stated_um_per_px and abs(setup.um_per_px / stated_um_per_px - 1) > SCALE_TOLERANCE:
        raise CallError(
            f"The pictures say that they are at {stated_um_per_px:g} µm per pixel, and the scan is"
            f" at {setup.um_per_px:g}: check which is right."
        )
    return ScanPlan(store, request.barcode, setup, slide_id)


def _setup(
    calibrating: Calibrating,
    request: ScanRequest,
    origin: Origin,
    with_camera: bool,
    begun: Setup | None,
) -> Setup:
    specimen = Specimen(request.specimen or (begun.specimen if begun else Specimen.CONVENTIONAL))
    if request.um_per_px is not None:
        return Setup(request.um_per_px, specimen, origin)
    if begun and request.objective in (None, begun.calibration and begun.calibration.objective):
        return Setup(begun.um_per_px, specimen, origin, begun.calibration)
    # Files may come from any microscope, so this rig's calibration is never assumed for them.
    if request.objective is None and not with_camera:
        known_scale(None)
    return Setup.calibrated(calibrating.find(request.objective), specimen, origin)
