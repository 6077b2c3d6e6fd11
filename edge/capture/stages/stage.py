"""What a motorised stage can do. It has no encoder: its position is only a count of steps."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Position:
    """In the stage's own µm, along its own axes. `z` is the focus."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@dataclass(frozen=True)
class Limits:
    """How far the stage may go from its middle, each way, in µm."""

    x: float
    y: float
    z: float

    def allow(self, position: Position) -> bool:
        return abs(position.x) <= self.x and abs(position.y) <= self.y and abs(position.z) <= self.z


class Stage(Protocol):
    """Positions are from its middle. It may be closed and opened again, and then counts on."""

    @property
    def limits(self) -> Limits: ...

    @property
    def position(self) -> Position: ...

    def open(self) -> None:
        """Moves nothing. Raises StageError."""

    def move_to(self, position: Position) -> None:
        """Returns once the motors have stopped. Never waits for ever.

        Raises OutOfReachError before it moves, StageStoppedError after `stop`, and else StageError.
        """

    def stop(self) -> None:
        """At once, and from any thread. No move is then made until it is opened again."""

    def close(self) -> None:
        """Never fails or waits for ever, whatever state the stage is in."""
