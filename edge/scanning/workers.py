"""Working on several fields at once, within a bound on memory, and handing them on in order."""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Generic, TypeVar

from edge.bundle.files import Bundle
from edge.capture.files import FileSource
from edge.capture.source import FiniteSource, SourceField
from edge.capture.tiles import SIDE_UM, is_one_field
from edge.screening.ensemble import has_room_for_copies
from edge.screening.screener import Screener

T = TypeVar("T")

# Frames in hand take up to ten bytes a pixel, and each worker has its own copy of the models, some
# 60 MB in all. A larger frame or bundle is worked on alone.
MAX_MEGAPIXELS_IN_HAND = 9
MAX_WORKERS = 2
# So that a crowded field does not leave the other workers idle.
FRAMES_PER_WORKER = 3
# Workers are counted before the scale is settled. This is that of a 40× scan.
TILED_UM_PER_PX = 0.225


def worker_count(bundle: Bundle, threads: int, megapixels: float) -> int:
    """So many as there are threads, and room for their frames and their models."""
    frames = MAX_MEGAPIXELS_IN_HAND / max(megapixels, 0.1)
    count = max(1, int(min(threads, MAX_WORKERS, frames)))
    return count if has_room_for_copies(bundle, count) else 1


def screeners_for(
    source: FiniteSource, bundle: Bundle, threads: int, all_models: bool = False
) -> list[Screener]:
    """One for each worker. The threads for which there is no room go to the models."""
    megapixels, fields = next((field.megapixels for field in source), 0), len(source)
    if isinstance(source, FileSource) and not is_one_field(source.files[0].header, TILED_UM_PER_PX):
        megapixels, fields = min(megapixels, (SIDE_UM / TILED_UM_PER_PX) ** 2 / 1e6), MAX_WORKERS
    workers = worker_count(bundle, min(threads, max(1, fields)), megapixels)
    return [Screener(bundle, threads // workers, all_models) for _ in range(workers)]


@dataclass
class _Piece(Generic[T]):
    megapixels: float
    work: Callable[[], T]
    result: Future[T]


class Workers(Generic[T]):
    """Each piece of work gets a screener to itself. Results are taken in the order it was given.

    With no `spare_core`, whoever takes them is one of the workers: a thread too many would often
    be put aside while it holds Python's lock, and stop them all.
    """

    def __init__(self, screeners: Sequence[Screener], spare_core: bool) -> None:
        self._idle: SimpleQueue[Screener] = SimpleQueue()
        for screener in screeners:
            self._idle.put(screener)
        self._most_frames = FRAMES_PER_WORKER * len(screeners)
        self._in_hand: deque[_Piece[T]] = deque()
        self._threads = ThreadPoolExecutor(len(screeners) - (not spare_core), "worker")
        self._helps = not spare_core

    def __len__(self) -> int:
        return len(self._in_hand)

    @property
    def has_result(self) -> bool:
        return bool(self._in_hand) and self._in_hand[0].result.done()

    def has_room(self, megapixels: float) -> bool:
        held = sum(piece.megapixels for piece in self._in_hand)
        fits = megapixels + held <= MAX_MEGAPIXELS_IN_HAND
        return not self._in_hand or (fits and len(self) < self._most_frames)

    def give(self, megapixels: float, work: Callable[[Screener], T]) -> None:
        bound = partial(self._with_screener, work)
        self._in_hand.append(_Piece(megapixels, bound, self._threads.submit(bound)))

    def take(self) -> T:
        for piece in self._in_hand if self._helps else ():
            if self.has_result:
                break
            if piece.result.cancel():  # No thread has begun it.
                piece.result = _outcome(piece.work)
        return self._in_hand.popleft().result.result()

    def close(self) -> None:
        """What is in hand is dropped, and no thread is left."""
        self._threads.shutdown(cancel_futures=True)
        self._in_hand.clear()

    def _with_screener(self, work: Callable[[Screener], T]) -> T:
        screener = self._idle.get()
        try:
            return work(screener)
        finally:
            self._idle.put(screener)


def _outcome(work: Callable[[], T]) -> Future[T]:
    """A failure is raised only in its turn, after the results before it."""
    outcome: Future[T] = Future()
    try:
        outcome.set_result(work())
    except Exception as error:  # noqa: BLE001
        outcome.set_exception(error)
    return outcome


def worked_ahead(
    source: Iterable[SourceField],
    screeners: Sequence[Screener],
    work: Callable[[SourceField, Screener], T],
) -> Generator[T, None, None]:
    """`work` for each field, with a screener to itself. No thread outlives the generator."""
    if len(screeners) == 1:
        yield from (work(field, screeners[0]) for field in source)
        return
    workers = Workers[T](screeners, spare_core=screeners[0].threads > 1)
    # The filter that `refusing` sets is the whole process's, so one worker would lift another's.
    with warnings.catch_warnings(action="ignore"), closing(workers):
        for field in source:
            while workers.has_result or not workers.has_room(field.megapixels):
                yield workers.take()
            workers.give(field.megapixels, partial(work, field))
        while workers:
            yield workers.take()
