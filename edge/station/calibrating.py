"""Calibrating an objective: its empty field, its scale, and keeping the two."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from edge.base.errors import CallError, DamageError
from edge.base.i18n import N_, _
from edge.capture.exposing import FLICKER_FRAMES, MAX_FLICKER, SHORT_US
from edge.capture.files import PathName
from edge.imaging.brightness import banding, flicker
from edge.imaging.calibration import (
    Calibration,
    FlatField,
    calibrate,
    calibrate_phone,
    checked_objective,
)
from edge.imaging.decoding import read_image
from edge.imaging.micrometer import DIVISION_UM, measure_scale
from edge.imaging.phone_scale import phone_scale
from edge.imaging.scaling import known_scale
from edge.station.cameras import Cameras
from edge.station.microscope import Microscope
from edge.store.store import Store

MAX_EMPTY_PICTURES = 8
# Stage micrometers are ruled at 10 µm, fine ones at 1 or 2, and coarse ones at 100.
DIVISIONS_UM = (1, 1000)
_FLICKERS = N_(
    "The light flickers: keep the slide still, turn the lamp to full and dim it with a grey filter,"
    " or use a steady lamp. Then calibrate again."
)


@dataclass(frozen=True)
class Scale:
    """It was `measured` on a micrometer, or else typed."""

    um_per_px: float
    measured: bool = False

    def __post_init__(self) -> None:
        known_scale(self.um_per_px)


@dataclass(frozen=True)
class EmptyField:
    """Empty glass that has passed its checks. The `draft` has no true name or scale yet."""

    draft: Calibration


def advice_on(calibration: Calibration) -> list[str]:
    """What would make scans with it faster or more even. None of it stands in their way."""
    advice, exposure = [], calibration.exposure
    if exposure and exposure.time_us > SHORT_US:
        if exposure.against_flicker:
            message = _(
                "The lamp flickers, so each picture takes %(ms).2g ms: move the slide slowly. A"
                " steady lamp allows a faster sweep."
            )
        else:
            message = _(
                "The lamp is dim, so each picture takes %(ms).2g ms: move the slide slowly. A"
                " brighter lamp allows a faster sweep, once you have calibrated again."
            )
        advice.append(message % {"ms": exposure.time_us / 1000})
    if exposure and not exposure.locked:
        advice.append(
            _(
                "This camera cannot lock its exposure and colour, so each picture is matched to"
                " the clear glass in it. Crowded fields may look paler than they are."
            )
        )
    return advice


class _Unstored:
    """As the store's `Calibrations`, for a rig that keeps its own."""

    def __init__(self, present: dict[str, Calibration]) -> None:
        self._present, self._former = present, dict[str, Calibration]()

    def save(self, calibration: Calibration) -> None:
        self.remove(calibration.objective)
        self._present[calibration.objective] = calibration

    def remove(self, objective: str) -> None:
        if present := self._present.pop(objective, None):
            self._former[objective] = present

    def find(self, objective: str) -> Calibration | None:
        return self._present.get(objective)

    def objectives(self) -> list[str]:
        return list(self._present)

    def all(self) -> list[Calibration]:
        return list(self._present.values())

    def former(self) -> dict[str, Calibration]:
        return dict(self._former)


class Calibrating:
    """Both pictures are taken with the camera unless files are given, and in either order."""

    def __init__(self, store: Store, microscope: Microscope) -> None:
        self._microscope, self._rig = microscope, microscope.rig
        self.cameras = Cameras(store.folder, microscope)
        own = self._rig.own_calibrations
        self._kept = store.calibrations if own is None else _Unstored(own)

    def calibrations(self) -> list[Calibration]:
        """Those of the microscope's own camera."""
        return [each for each in self._kept.all() if not each.is_phone]

    def phones(self) -> list[Calibration]:
        return [each for each in self._kept.all() if each.is_phone]

    def present(self, objective: str) -> Calibration | None:
        """None too if it is damaged, and so of no use."""
        with suppress(DamageError):
            return self._kept.find(objective)
        return None

    def former(self) -> dict[str, Calibration]:
        """By objective, the calibration that was last replaced or removed."""
        return self._kept.former()

    def remove(self, objective: str) -> None:
        """It is no longer offered for new slides. Those that were begun with it can go on."""
        if (objective := checked_objective(objective)) not in self._kept.objectives():
            raise CallError(_("No objective is called %(name)s.") % {"name": objective})
        self._kept.remove(objective)

    def bring_back(self, objective: str) -> Calibration:
        """Its former calibration, which changes places with any present one."""
        if not (former := self.former().get(objective := checked_objective(objective))):
            message = _("Objective %(name)s has no earlier calibration to bring back.")
            raise CallError(message % {"name": objective})
        self._kept.save(former)
        return former

    def find(self, objective: str | None, with_camera: bool = True) -> Calibration:
        """The objective need not be named on a rig that has only one. A phone serves only files."""
        usable = self.calibrations() if with_camera else self._kept.all()
        known = {calibration.objective: calibration for calibration in usable}
        if not known:
            raise CallError(
                _(
                    "No objective is calibrated, and the scale is never guessed: run `edge-screen"
                    " calibrate`, or give --um-per-px."
                )
            )
        if objective is None and len(known) == 1:
            (objective,) = known
        if objective is None or objective.strip() not in known:
            raise CallError(f"Name a calibrated objective with --objective: {', '.join(known)}.")
        return known[objective.strip()]

    def take_empty_field(self, pictures: Sequence[PathName] = ()) -> EmptyField:
        exposure, frames = None, [read_image(str(p)) for p in pictures[:MAX_EMPTY_PICTURES]]
        if not frames:
            # They are also averaged, to take the sensor's noise out of the empty field.
            frames = self._microscope.capture(camera := self._rig.on_empty_glass(), FLICKER_FRAMES)
            exposure = camera.exposure
        # Moving bands can pass for cells, and cells for bands that stand still.
        if exposure and flicker(frames) > MAX_FLICKER:
            raise CallError(_(_FLICKERS))
        draft = calibrate("draft", frames, 1.0, exposure=exposure)
        if exposure and banding(frames) > MAX_FLICKER:
            raise CallError(_(_FLICKERS))
        return EmptyField(draft)

    def measure_scale(
        self,
        division_um: float = DIVISION_UM,
        picture: PathName | None = None,
        empty: EmptyField | None = None,
    ) -> Scale:
        """On a stage micrometer. An `empty` field, if taken already, sets exposure and shading."""
        _check_division(division_um)
        if picture is None:
            camera = self._rig.on_micrometer(empty.draft.exposure if empty else None)
            ruling = self._microscope.capture(camera, 1)[-1]
        else:
            ruling = read_image(str(picture))
        if empty:
            if ruling.shape[:2] != (empty.draft.height, empty.draft.width):
                raise CallError(
                    _("The micrometer and the empty field must be pictures of one size.")
                )
            ruling = FlatField(empty.draft).correct(ruling)
        return Scale(measure_scale(ruling, division_um), measured=True)

    def save(
        self, objective: str, empty: EmptyField, scale: Scale, again: bool = False
    ) -> Calibration:
        """An objective that has a calibration gets another only if it is calibrated `again`."""
        calibration = replace(
            empty.draft,
            objective=checked_objective(objective),
            um_per_px=scale.um_per_px,
            scale_from="micrometer" if scale.measured else "typed",
        )
        return self._save(calibration, again)

    def calibrate_phone(
        self,
        name: str,
        micrometer: PathName,
        division_um: float = DIVISION_UM,
        again: bool = False,
        file_name: str | None = None,
    ) -> Calibration:
        """From its photo or video of a stage micrometer. It holds for pictures of that size."""
        name = checked_objective(name)
        _check_division(division_um)
        return self._save(
            calibrate_phone(name, *phone_scale(micrometer, division_um, file_name)), again
        )

    def _save(self, calibration: Calibration, again: bool) -> Calibration:
        present, said = self.present(calibration.objective), {"name": calibration.objective}
        if present and present.is_phone != calibration.is_phone:
            message = _(
                "A phone and an objective cannot both be called %(name)s: use another name."
            )
            raise CallError(message % said)
        if present and not again:
            raise CallError(_("Objective %(name)s is calibrated already.") % said)
        self._kept.save(calibration)
        return calibration


def _check_division(division_um: float) -> None:
    least, most = DIVISIONS_UM
    if not least <= division_um <= most:
        message = _("A division is from %(least)d to %(most)d µm.")
        raise CallError(message % {"least": least, "most": most})
