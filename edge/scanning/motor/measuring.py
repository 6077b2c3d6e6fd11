"""Measuring the stage against the camera: which way each axis moves the view, and its backlash."""

from dataclasses import dataclass
from statistics import median

from edge.base.errors import StageError
from edge.base.i18n import _
from edge.imaging.registration.tracking import Tracker
from edge.scanning.motor.carriage import X, Y, Z
from edge.scanning.motor.optics import Optics

# Each axis is followed over so many of the view's shorter sides, in strides of this share of one.
# It is followed for no less than the least, or the place has too few cells to measure at.
SIDES, LEAST_SIDES, STRIDE_SHARE = 4.0, 0.7, 0.2
FIRST_STRIDE_SHARE = 0.025
# A stage's µm may be so many times too long or short, and its axes so far from square, as a sine.
MAX_SCALE_ERROR, MIN_SQUARENESS = 2.0, 0.9
# Under this share of a stride, the view has not moved.
STILL_SHARE = 0.1
# Backlash is measured on turning each of these ways.
TURNS = (-1, 1, -1, 1, -1)


def does_not_move() -> StageError:
    return StageError(
        _(
            "The stage does not move as it is told: check that its motors have power and that"
            " nothing blocks it. Then set its middle again, and resume."
        )
    )


@dataclass(frozen=True)
class Axes:
    """How the view moves, as x + iy in µm, for one of the stage's µm along each of its axes."""

    x: complex
    y: complex

    @property
    def area(self) -> float:
        """Negative if the camera sees the stage in a mirror."""
        return (self.x.conjugate() * self.y).imag

    def to_view(self, at: complex) -> complex:
        return at.real * self.x + at.imag * self.y

    def to_stage(self, at: complex) -> complex:
        x, y = (at.conjugate() * self.y).imag, (self.x.conjugate() * at).imag
        return complex(x, y) / self.area


def measure(optics: Optics, at: complex, z: float) -> Axes | None:
    """From a place that is in focus at `z`. None if there is too little to see around it."""
    carriage = optics.carriage
    carriage.backlash_um = [None, None, None]
    _check_scale(*(_first_guess(optics, at, z, way) for way in (1, 1j)))
    if not ((x := _axis(optics, at, z, X)) and (y := _axis(optics, at, z, Y))):
        return None
    axes = Axes(x, y)
    _check_scale(abs(x), abs(y))
    if abs(axes.area) < MIN_SQUARENESS * abs(x) * abs(y):
        raise does_not_move()
    upward, downward = optics.focus(at, z), optics.focus(at, z, way=-1)
    if upward is None or downward is None:
        return None
    carriage.backlash_um[Z] = max(0.0, upward - downward)
    return axes


def _first_guess(optics: Optics, at: complex, z: float, way: complex) -> float:
    """How many times as far as it is told the stage moves, by strides that even a stage with far
    too large a step can be followed over. 1 if they show nothing."""
    tracker, stride = Tracker(), FIRST_STRIDE_SHARE * optics.size_um.imag
    places = (at + count * stride * way for count in range(3))
    steps = (tracker.follow(optics.grey(to, z), optics.grey_um_per_px).moved for to in places)
    return max(1.0, min((abs(step) for step in steps if step is not None), default=0) / stride)


def _check_scale(x: float, y: float) -> None:
    if not all(1 / MAX_SCALE_ERROR < size < MAX_SCALE_ERROR for size in (x, y)):
        message = _(
            "The stage moves about %(x).2g and %(y).2g times as far as it is told, so its limits"
            " do not hold: check the objective, and the size of the stage's steps."
        )
        raise StageError(message % {"x": x, "y": y})


def _axis(optics: Optics, at: complex, z: float, axis: int) -> complex | None:
    """The middle of its strides' results is taken, since any may have missed steps."""
    carriage, tracker = optics.carriage, Tracker()
    stride_um = STRIDE_SHARE * min(optics.size_um.real, optics.size_um.imag)
    stride = stride_um * (1j if axis == Y else 1)

    def moved(to: complex) -> complex | None:
        return tracker.follow(optics.grey(to, z), optics.grey_um_per_px).moved

    moved(at)
    strides: list[complex] = []
    for count in range(1, round(SIDES / STRIDE_SHARE) + 1):
        if (
            not carriage.reaches(at + count * stride)
            or (step := moved(at + count * stride)) is None
        ):
            break
        strides.append(step)
    if len(strides) < LEAST_SIDES / STRIDE_SHARE:
        return None
    # Past the smear's edge, dust on the camera may be all that there is to follow.
    if not (moving := [step for step in strides if abs(step) >= STILL_SHARE * stride_um]):
        raise does_not_move()
    if len(moving) < LEAST_SIDES / STRIDE_SHARE:
        return None
    usual = sorted(moving, key=abs)[len(moving) // 2]
    alike = [step for step in strides if abs(step - usual) < STILL_SHARE / 2 * abs(usual)]
    usual = sum(alike) / len(alike)
    # To and fro, with no allowance for backlash.
    place, lost = at + 2 * stride, []
    moved(place)
    carriage.backlash_um[axis] = 0.0
    for way in TURNS:
        shares: list[float] = []
        while not shares or shares[-1] < 2 * STILL_SHARE:
            if len(shares) * stride_um > carriage.run_up_um[axis] + stride_um:
                raise StageError(_("The stage has too much backlash: tighten its gears or belts."))
            if (step := moved(place := place + way * stride)) is None:
                return None
            shares.append(way * (step / usual).real)
        lost.append((len(shares) - sum(shares)) * stride_um)
    carriage.backlash_um[axis] = max(0.0, median(lost))
    return usual / stride_um
