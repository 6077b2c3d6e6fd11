"""Screening a slide's files: several are read and judged at once, and each is stored in turn."""

import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from edge.base.errors import ImageError
from edge.base.records import Frame
from edge.bundle.files import Bundle
from edge.imaging.decoding import claimed_megapixels, read_image
from edge.scanning.scan import Scan
from edge.scanning.workup import Inspection
from edge.screening.screener import Screener

# Frames in hand take up to ten bytes a pixel, and each worker has its own copy of the models, some
# 60 MB in all. These keep a run under 250 MB. A larger frame or bundle is worked on alone.
MAX_MEGAPIXELS_IN_HAND = 9
MAX_MODELS_MB = 40
MAX_WORKERS = 2
# So that a crowded field does not leave the other workers idle.
FRAMES_PER_WORKER = 3


def crew_for(
    paths: Sequence[str], bundle: Bundle, threads: int, all_models: bool = False
) -> list[Screener]:
    """A screener for each worker. The threads for which there is no room go to the models."""
    frames = MAX_MEGAPIXELS_IN_HAND / max(claimed_megapixels(paths[0]), 0.1) if paths else 1
    copies = MAX_MODELS_MB * 1e6 / sum(map(len, bundle.files.values()))
    workers = max(1, int(min(threads, MAX_WORKERS, len(paths), frames, copies)))
    return [Screener(bundle, threads // workers, all_models) for _ in range(workers)]


def screen_files(
    scan: Scan, paths: Sequence[str], crew: Sequence[Screener], on_frame: Callable[[Frame], None]
) -> None:
    """`on_frame` gets each frame in order, once it is durable. No thread outlives the call."""
    if len(crew) == 1:
        for path in paths:
            on_frame(scan.add_file(path))
        return
    idle: SimpleQueue[Screener] = SimpleQueue()
    for screener in crew:
        idle.put(screener)
    in_hand: deque[tuple[str, float, Future[Inspection]]] = deque()

    def work_up(path: str) -> Inspection:
        screener = idle.get()
        try:
            inspection = scan.inspect(path, read_image(path), screener)
            if inspection.workup:
                inspection.workup.complete()
            return inspection
        finally:
            idle.put(screener)

    def store_next() -> None:
        path, _, inspection = in_hand.popleft()
        try:
            frame = scan.store(path, inspection.result())
        except ImageError as error:
            frame = scan.add_unreadable(path, str(error))
        on_frame(frame)

    def has_room(megapixels: float) -> bool:
        fits = megapixels + sum(size for _, size, _ in in_hand) <= MAX_MEGAPIXELS_IN_HAND
        return fits and len(in_hand) < FRAMES_PER_WORKER * len(crew)

    workers = ThreadPoolExecutor(len(crew), "workup")
    # The filter that `read_image` sets is the whole process's, so one worker would lift another's.
    with warnings.catch_warnings(action="ignore"):
        try:
            for path in paths:
                megapixels = claimed_megapixels(path)
                while in_hand and (in_hand[0][2].done() or not has_room(megapixels)):
                    store_next()
                in_hand.append((path, megapixels, workers.submit(work_up, path)))
            while in_hand:
                store_next()
        finally:
            workers.shutdown(cancel_futures=True)
