"""A progress bar, where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edge.cli.terminal import note


def _note_if(news: str | None) -> None:
    if news:
        note(news)


@contextmanager
def progress_bar(total: int, unit: str, hidden: bool) -> Iterator[Callable[[str | None], None]]:
    """Gives a function to call for each item, with anything that must be said of it."""
    if hidden or not sys.stderr.isatty():
        yield _note_if
        return
    from tqdm import tqdm  # Only here: it would add a twentieth to a short run.

    def advance(news: str | None) -> None:
        bar.update()
        if news:
            with tqdm.external_write_mode():
                note(news)

    tqdm.monitor_interval = 0  # Its thread serves only bars that are seldom updated.
    with tqdm(total=total, unit=unit, leave=False) as bar:
        yield advance


@contextmanager
def share_bar(hidden: bool) -> Iterator[tuple[Callable[[float], None], Callable[[str], None]]]:
    """For work of unknown size. Gives a function for the share done, and one for what is said."""
    if hidden or not sys.stderr.isatty():
        yield (lambda _: None), note
        return
    from tqdm import tqdm

    def show(share: float) -> None:
        bar.update(share - bar.n)

    def say(news: str) -> None:
        with tqdm.external_write_mode():
            note(news)

    tqdm.monitor_interval = 0
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=1, bar_format=layout, leave=False, miniters=0, smoothing=0) as bar:
        yield show, say
