"""The two shapes of a source of frames.

A finite one has fields that someone chose, and every one of them is accounted for. A camera has
whatever is under it now, and a sweep picks among its frames. Either's `origin` is only a label.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from edge.base.errors import CallError
from edge.base.records import Origin
from edge.imaging.calibration import Exposure
from edge.imaging.pixels import Pixels, Region
from edge.imaging.registration.positions import Tracked

# A metre.
MAX_POSITION_UM = 1e6
# A real camera's frames are no wider, and it is taken for lost if it gives none for so long.
MAX_WIDTH_PX = 2400
TIMEOUT_S = 5.0


@dataclass(frozen=True)
class SourceField:
    """`read` gives RGB pixels or raises ImageError, on any thread and as often as it is called.

    `megapixels` is about how large they will be. `position_um` is the x and y on the slide of the
    top left corner, if the source knows it. A tile or a video's frame is `tracked` among the others
    of its file, and a tile answers only for the cells of its `core`.
    """

    name: str
    read: Callable[[], Pixels]
    megapixels: float
    position_um: tuple[float, float] | None = None
    tracked: Tracked | None = None
    core: Region | None = None

    def __post_init__(self) -> None:
        if self.position_um is not None:
            position = tuple(map(float, self.position_um))
            if len(position) != 2 or not all(abs(um) < MAX_POSITION_UM for um in position):
                raise CallError(f"The position of {self.name} is no x and y on a slide, in µm.")
            object.__setattr__(self, "position_um", position)


@runtime_checkable
class FiniteSource(Protocol):
    """It gives the same fields in the same order each time, so that a scan can be resumed."""

    @property
    def origin(self) -> Origin: ...

    @property
    def um_per_px(self) -> float | None:
        """The scale of its fields, if it knows that."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[SourceField]: ...


@dataclass(frozen=True, eq=False)
class Shot:
    """`pixels` are RGB and the caller's to keep.

    `at_s` is when they were exposed, on a clock of the camera's that never steps back. Each row was
    exposed for `exposure_s`, and the last `readout_s` after the first. Those are 0 if not known.
    """

    source: str
    pixels: Pixels
    at_s: float | None = None
    exposure_s: float = 0.0
    readout_s: float = 0.0


class Camera(Protocol):
    """It may be closed and opened again, and then goes on where it was."""

    @property
    def origin(self) -> Origin: ...

    @property
    def exposure(self) -> Exposure | None:
        """What an open camera is locked to."""

    @property
    def free_running(self) -> bool:
        """Whether its scene moves on by itself. If not, merely watching would use up its frames."""

    def open(self) -> None: ...

    def grab(self) -> Shot | None:
        """A frame exposed after this call, or None if there are no more. Never waits for ever."""

    def follow(self) -> Shot | None:
        """As `grab`, but the newest frame that has not been given, whenever it was exposed."""

    def peek(self) -> Shot | None:
        """As `grab`, but a scene that is not free running stays where it is."""

    def close(self) -> None:
        """Never fails or waits for ever, whatever state the camera is in."""


AnyCamera = TypeVar("AnyCamera", bound=Camera)


@contextmanager
def opened(camera: AnyCamera) -> Iterator[AnyCamera]:
    try:
        camera.open()
        yield camera
    finally:
        camera.close()
