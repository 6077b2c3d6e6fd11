"""Working on several fields at once, within a bound on memory, and handing them on in order."""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

from edge.bundle.files import Bundle
from edge.capture.files import FileSource
from edge.capture.source import FiniteSource, SourceField
from edge.capture.tiles import SIDE_UM, is_one_field
from edge.screening.screener import Screener

T = TypeVar("T")

# Frames in hand take up to ten bytes a pixel, and each worker has its own copy of the models, some
# 60 MB in all. These keep a run under 250 MB, unless a frame is so coarse that it shows thousands
# of cells. A larger frame or bundle is worked on alone.
MAX_MEGAPIXELS_IN_HAND = 9
MAX_MODELS_MB = 40
MAX_WORKERS = 2
# So that a crowded field does not leave the other workers idle.
FRAMES_PER_WORKER = 3
# Workers are counted before the scale is settled. This is that of a 40× scan.
TILED_UM_PER_PX = 0.225


def screeners_for(
    source: FiniteSource, bundle: Bundle, threads: int, all_models: bool = False
) -> list[Screener]:
    """One for each worker. The threads for which there is no room go to the models."""
    megapixels, fields = next((field.megapixels for field in source), 0), len(source)
    if isinstance(source, FileSource) and not is_one_field(source.files[0].header, TILED_UM_PER_PX):
        megapixels, fields = min(megapixels, (SIDE_UM / TILED_UM_PER_PX) ** 2 / 1e6), MAX_WORKERS
    frames = MAX_MEGAPIXELS_IN_HAND / max(megapixels, 0.1)
    copies = MAX_MODELS_MB * 1e6 / sum(map(len, bundle.files.values()))
    workers = max(1, int(min(threads, MAX_WORKERS, fields, frames, copies)))
    return [Screener(bundle, threads // workers, all_models) for _ in range(workers)]


def worked_ahead(
    source: Iterable[SourceField],
    screeners: Sequence[Screener],
    work: Callable[[SourceField, Screener], T],
) -> Generator[T, None, None]:
    """`work` for each field, with a screener to itself. No thread outlives the generator."""
    if len(screeners) == 1:
        yield from (work(field, screeners[0]) for field in source)
        return
    idle: SimpleQueue[Screener] = SimpleQueue()
    for screener in screeners:
        idle.put(screener)
    in_hand: deque[tuple[float, Future[T]]] = deque()

    def work_on(field: SourceField) -> T:
        screener = idle.get()
        try:
            return work(field, screener)
        finally:
            idle.put(screener)

    def has_room(megapixels: float) -> bool:
        fits = megapixels + sum(size for size, _ in in_hand) <= MAX_MEGAPIXELS_IN_HAND
        return fits and len(in_hand) < FRAMES_PER_WORKER * len(screeners)

    workers = ThreadPoolExecutor(len(screeners), "worker")
    # The filter that `refusing` sets is the whole process's, so one worker would lift another's.
    with warnings.catch_warnings(action="ignore"):
        try:
            for field in source:
                while in_hand and (in_hand[0][1].done() or not has_room(field.megapixels)):
                    yield in_hand.popleft()[1].result()
                in_hand.append((field.megapixels, workers.submit(work_on, field)))
            while in_hand:
                yield in_hand.popleft()[1].result()
        finally:
            workers.shutdown(cancel_futures=True)
