"""How one frame lies on another. Places are complex numbers, x + iy, in pixels of a texture."""

from dataclasses import dataclass
from statistics import median

import numpy as np

# A stage only slides, but a slide that was taken off comes back a little turned. A turn is believed
# if so many landmarks show it, and it moves a field's corner by over half a pixel.
MIN_TURN_LANDMARKS = 6
MIN_TURN_DEGREES, MAX_TURN_DEGREES = 0.2, 4.0
# It may also come back end for end, and a picture may be saved on its side.
QUARTER_TURNS = np.array([1, 1j, -1, -1j])


def as_places(points: np.ndarray) -> np.ndarray:
    """From x, y, (n, 2)."""
    return np.asarray(points[:, 0] + 1j * points[:, 1])


@dataclass(frozen=True, slots=True)
class Move:
    """The place z in one frame is `turn` × z + `shift` in the other."""

    shift: complex
    turn: complex = 1

    def apply(self, place: complex) -> complex:
        return self.turn * place + self.shift

    def back(self) -> "Move":
        return Move(-self.shift / self.turn, 1 / self.turn)

    def then(self, other: "Move") -> "Move":
        return Move(other.turn * self.shift + other.shift, other.turn * self.turn)

    def shared(self, here: tuple[int, ...], there: tuple[int, ...]) -> tuple[slice, slice]:
        """The rows and columns of a frame of shape `here` that lie on one of shape `there`."""
        centre = (complex(there[1] - 1, there[0] - 1) / 2 - self.shift) / self.turn
        sides = np.array(there[::-1] if abs(self.turn.imag) > abs(self.turn.real) else there)
        low = np.rint([centre.imag, centre.real] - (sides - 1) / 2).astype(int)
        (top, left), (bottom, right) = np.clip([low, low + sides], 0, here).tolist()
        return slice(top, bottom), slice(left, right)


def fit_move(here: np.ndarray, there: np.ndarray, quarter_turns: int) -> Move:
    """The move that best takes each place `here` to its partner `there`, about so turned."""
    turn = complex(QUARTER_TURNS[quarter_turns])
    if len(here) >= MIN_TURN_LANDMARKS:
        angle = np.angle(np.vdot(turn * (here - here.mean()), there - there.mean()))
        if MIN_TURN_DEGREES < abs(np.degrees(angle)) < MAX_TURN_DEGREES:
            turn *= complex(np.exp(1j * angle))
    shifts = there - turn * here
    return Move(complex(median(shifts.real.tolist()), median(shifts.imag.tolist())), turn)
