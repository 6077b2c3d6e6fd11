"""What every source of frames offers: files, the simulated rig and the Raspberry Pi's camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from edge.base.errors import ImageError
from edge.base.records import Origin
from edge.imaging.calibration import Exposure
from edge.imaging.decoding import Pixels


class UnreadableShotError(ImageError):
    """One frame cannot be had. The source goes on with the next."""

    def __init__(self, source: str, reason: str) -> None:
        super().__init__(reason)
        self.source = source


@dataclass(frozen=True, eq=False)
class Shot:
    """`pixels` are RGB and the caller's to keep."""

    source: str
    pixels: Pixels


class FrameSource(Protocol):
    """A source may be closed and opened again, and then goes on where it was."""

    @property
    def origin(self) -> Origin: ...

    @property
    def exposure(self) -> Exposure | None:
        """What an open camera is locked to."""

    def open(self) -> None: ...

    def grab(self) -> Shot | None:
        """A frame exposed after this call, or None if there are no more. Never waits for ever."""

    def close(self) -> None:
        """Never fails or waits for ever, whatever state the source is in."""


Source = TypeVar("Source", bound=FrameSource)


@contextmanager
def opened(source: Source) -> Iterator[Source]:
    try:
        source.open()
        yield source
    finally:
        source.close()


def grab_frames(source: FrameSource, count: int = 4) -> list[Pixels]:
    """Up to `count` frames of an open source, as a calibration averages."""
    return [shot.pixels for _ in range(count) if (shot := source.grab())]
