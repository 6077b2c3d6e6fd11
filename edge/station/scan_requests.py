"""From what a person asks for to a stored slide. Every way of scanning starts here."""

from dataclasses import dataclass, replace
from typing import TypedDict

from edge.base.errors import CallError
from edge.base.faults import FrameFault
from edge.base.i18n import N_, _
from edge.base.names import checked_barcode
from edge.base.records import Origin, Specimen
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.imaging.calibration import Calibration, exposure_for
from edge.imaging.scaling import SCALE_TOLERANCE, known_scale
from edge.rules.corrections import Change
from edge.scanning.recalibration import can_follow
from edge.scanning.scan import Scan, begin_scan
from edge.station.calibrating import Calibrating
from edge.station.discarding import discard_unread_holders
from edge.store import room
from edge.store.records import StoredSlide
from edge.store.store import Store

_SPECIMENS = {
    Specimen.CONVENTIONAL: N_("as conventional"),
    Specimen.LIQUID_BASED: N_("as liquid-based"),
}
_ORIGINS = {
    Origin.FILES: N_("from image files"),
    Origin.CAMERA: N_("from the camera"),
    Origin.SIMULATOR: N_("from the simulated rig"),
}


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

    @property
    def has_scale(self) -> bool:
        return self.um_per_px is not None or self.objective is not None


@dataclass(frozen=True)
class ScanPlan:
    """A request that has been checked, with nothing stored yet. `slide_id` is the one resumed.

    It goes on with the `later` calibration, if its objective has one.
    """

    store: Store
    barcode: str
    setup: Setup
    slide_id: int | None
    later: Calibration | None = None

    @property
    def calibration(self) -> Calibration | None:
        """The one in force, with the exposure to give a camera."""
        used = self.later or self.setup.calibration
        return used and replace(used, exposure=exposure_for(used))

    def open(self, bundle: Bundle, frames: int) -> Scan:
        """There must be room for a scan of so many `frames` in all."""
        if self.slide_id is None:
            room.check_room(self.store, frames)
            return begin_scan(self.store, self.barcode, self.setup, bundle)
        room.check_room(self.store, frames - len(self.store.frames.ids(self.slide_id)))
        scan = Scan(self.store, self.slide_id, self.later)
        scan.check_bundle(bundle)
        self._record_recalibration(self.slide_id)
        return scan

    def _record_recalibration(self, slide_id: int) -> None:
        if not (self.later and (first := self.setup.calibration)):
            return
        with self.store.transaction():
            before = self.store.slides.history(slide_id).recalibrated_at
            if before != self.later.made_at:
                times = {"before": before or first.made_at, "after": self.later.made_at}
                self.store.corrections.record(slide_id, Change.RECALIBRATE, **times)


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
        request = replace(request, barcode=store.slides.name_of(slide_id))
    else:
        discard_unread_holders(store, request.barcode)
        store.slides.check_unused(request.barcode)
    if not (begun or request.has_scale):
        request = replace(request, um_per_px=stated_um_per_px)
    setup = _setup(calibrating, request, origin, with_camera, begun)
    if begun and begun != setup:
        message = _(
            "Slide %(slide)s was begun %(how)s: resume it as it was begun, or use a new ID."
        )
        raise CallError(message % {"slide": request.barcode, "how": _differences(begun, setup)})
    if stated_um_per_px and abs(setup.um_per_px / stated_um_per_px - 1) > SCALE_TOLERANCE:
        raise CallError(
            _(
                "The pictures say that they are at %(stated)g µm per pixel, and the scan is at"
                " %(scale)g: check which is right."
            )
            % {"stated": stated_um_per_px, "scale": setup.um_per_px}
        )
    later = None
    if slide_id and setup.calibration and not setup.calibration.is_phone:
        slide = store.slides.stored(slide_id)
        later = _later_calibration(calibrating, slide, setup.calibration, with_camera)
    return ScanPlan(store, request.barcode, setup, slide_id, later)


def check_as_stored(
    store: Store, calibrating: Calibrating, request: ScanRequest, slide_id: int
) -> None:
    """Raises unless a finished slide was scanned as is now asked."""
    begun = store.slides.setup(slide_id)
    if differences := _differences(begun, _setup(calibrating, request, begun.origin, False, begun)):
        message = _(
            "Slide %(slide)s is stored from these files %(how)s: if that was wrong, void it and"
            " screen it again."
        )
        raise CallError(message % {"slide": request.barcode, "how": differences})


def _differences(begun: Setup, asked: Setup) -> str:
    def described(setup: Setup) -> tuple[str, ...]:
        lens = _("with a typed scale")
        if setup.calibration:
            lens = _("with objective %(name)s") % {"name": setup.calibration.objective}
        scale = _("at %(scale).10g µm per pixel") % {"scale": setup.um_per_px}
        return _(_SPECIMENS[setup.specimen]), _(_ORIGINS[setup.origin]), lens, scale

    pairs = zip(described(begun), described(asked), strict=True)
    contrast = _("%(then)s, not %(now)s")
    contrasts = [contrast % {"then": then, "now": now} for then, now in pairs if then != now]
    return _("; and ").join(contrasts)


def _later_calibration(
    calibrating: Calibrating, slide: StoredSlide, first: Calibration, with_camera: bool
) -> Calibration | None:
    """A camera sees the rig as it is now. Files were taken earlier, so they keep the calibration
    that they have had, unless some of them did not fit it."""
    name, used_at = first.objective, slide.history.recalibrated_at
    misfits = slide.slide.unread_count or FrameFault.TOO_BRIGHT in slide.slide.gaps
    present = calibrating.present(name)
    present = None if present and present.is_phone else present
    later = present if with_camera or misfits else None
    if later is None and used_at:
        kept = (present, calibrating.former().get(name), first)
        later = next((each for each in kept if each and each.made_at == used_at), present)
        if later is None:
            message = _("Slide %(slide)s needs objective %(name)s: calibrate it again.")
            raise CallError(message % {"slide": slide.barcode, "name": name})
    if later is None or (not used_at and replace(later, made_at=first.made_at) == first):
        return None
    if not can_follow(first, later):
        message = _(
            "Slide %(slide)s was begun at %(then).3g µm per pixel, and objective %(name)s is now"
            " calibrated at %(now).3g. If the first was right, bring that calibration back."
            " Otherwise void the slide and scan it again."
        )
        scales = {"then": first.um_per_px, "now": later.um_per_px}
        raise CallError(message % {"slide": slide.barcode, "name": name, **scales})
    return later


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
    return Setup.calibrated(calibrating.find(request.objective, with_camera), specimen, origin)
