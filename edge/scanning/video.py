"""Choosing a video's frames, as a sweep by hand chooses the live camera's."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from edge.capture.setup import Setup
from edge.capture.source import Shot
from edge.imaging.formats.picture import refusing
from edge.imaging.formats.videos import Video
from edge.imaging.frame_checks import MIN_SIDE_UM, MIN_WHITE
from edge.imaging.lit_part import lit_rectangle
from edge.imaging.pixels import Pixels, Region
from edge.imaging.registration.positions import Tracked
from edge.rules.outcome import unscanned
from edge.scanning.live.capturing import Capturing
from edge.scanning.live.controls import Controls, SweepView
from edge.scanning.live.hand import HandSweep
from edge.scanning.live.live_map import LiveMap
from edge.scanning.preparer import Preparer
from edge.scanning.steps import PreparedFrame

# The eyepiece's circle is looked for again after so many frames. A phone in the hand wavers, so the
# window keeps this share of its sides clear of the circle's rim.
LOOK_EVERY, WINDOW_INSET = 15, 0.04
# The window stays while the lit rectangle has the first share of it, and it the second of that.
MIN_LIT_SHARE, MIN_USED_SHARE = 0.9, 0.6


@dataclass(frozen=True, eq=False)
class ChosenFrame:
    number: int
    pixels: Pixels
    tracked: Tracked


class _Chosen:
    """It takes the place of the queue on disk, since the video is there to be read again."""

    is_full = False

    def __init__(self) -> None:
        self.frames: deque[ChosenFrame] = deque()
        # The sweep holds a window on each frame that it may still choose, and so keeps it alive.
        self.whole: WeakValueDictionary[str, Pixels] = WeakValueDictionary()

    def add(self, prepared: PreparedFrame) -> None:
        if prepared.views and prepared.tracked:
            pixels = self.whole[prepared.source]
            self.frames.append(ChosenFrame(int(prepared.source), pixels, prepared.tracked))

    def take(self) -> Iterator[ChosenFrame]:
        while self.frames:
            yield self.frames.popleft()


def chosen_frames(
    video: Video,
    um_per_px: float,
    edge_um: float,
    scratch: Path,
    on_progress: Callable[[float], None],
) -> Iterator[ChosenFrame]:
    """The same each time, whatever the slide holds already. Raises ImageError for damage."""
    chosen, frames, window = _Chosen(), video.frames(), None
    with closing(LiveMap(scratch, um_per_px)) as live_map:
        capturing = Capturing(Preparer(Setup(um_per_px), parts=True), live_map, chosen, edge_um)
        unwatched = Controls(SweepView(unscanned("", ""), 0, ""))
        sweep = HandSweep(capturing, unwatched, recorded=True)
        while True:
            with refusing(video.name):
                if (frame := next(frames, None)) is None:
                    break
            if window is None or frame.number % LOOK_EVERY == 0:
                on_progress(min(1, frame.number / max(1, video.count)))
                if window != (window := _window(frame.pixels, window, um_per_px)):
                    sweep.end_run()
            chosen.whole[str(frame.number)] = frame.pixels
            sweep.replay(Shot(str(frame.number), frame.pixels[window.rows_and_columns], frame.at_s))
            yield from chosen.take()
        sweep.end_run()
        yield from chosen.take()


def _window(pixels: Pixels, old: Region | None, um_per_px: float) -> Region:
    """The part of the frames that is followed. An eyepiece's rim would seem to stand still."""
    lit, whole = lit_rectangle(pixels), Region(0, 0, pixels.shape[1], pixels.shape[0])
    if (
        pixels[::8, ::8].max() < MIN_WHITE
        or min(lit.width, lit.height) * um_per_px < 4 * MIN_SIDE_UM
    ):
        return old or whole
    if old:
        across = min(old.left + old.width, lit.left + lit.width) - max(old.left, lit.left)
        down = min(old.top + old.height, lit.top + lit.height) - max(old.top, lit.top)
        shared = max(0, across) * max(0, down)
        if shared >= max(
            MIN_LIT_SHARE * old.width * old.height, MIN_USED_SHARE * lit.width * lit.height
        ):
            return old
    x, y = (round(WINDOW_INSET * side * (lit != whole)) for side in (lit.width, lit.height))
    return Region(lit.left + x, lit.top + y, lit.width - 2 * x, lit.height - 2 * y)
