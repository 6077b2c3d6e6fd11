"""How long work on another disk says what it has done, and how far it has come."""

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[float], None]
"""Is told the share that is done, from 0 to 1. It may raise, to stop the work."""


def unwatched(_share: float) -> None:
    """The progress of work that nobody watches."""


def part_of(progress: Progress, number: int, count: int) -> Progress:
    """For one of so many equal parts, counted from 0."""
    return lambda share: progress((number + share) / count)


@dataclass(frozen=True)
class Step:
    """Something that was done, or that `failed` and did not keep out the rest.

    A `notable` one did not fail, but a person should read it.
    """

    message: str
    failed: bool = False
    notable: bool = False
