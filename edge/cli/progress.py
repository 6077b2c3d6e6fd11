"""A progress bar, where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import Any

from edge.cli.terminal import note

ShowAndSay = tuple[Callable[[float], None], Callable[[str], None]]


@contextmanager
def _bar(hidden: bool, **look: Any) -> Iterator[ShowAndSay]:
    """Gives a function for how much is done, and one for whatever is said meanwhile."""
    if hidden or not sys.stderr.isatty():
        yield (lambda _: None), note
        return
    from tqdm import tqdm  # Only here: it would add a twentieth to a short run.

    def show(done: float) -> None:
        bar.update(done - bar.n)

    def say(news: str) -> None:
        with tqdm.external_write_mode():
            note(news)

    tqdm.monitor_interval = 0  # Its thread serves only bars that are seldom updated.
    with tqdm(leave=False, **look) as bar:
        yield show, say


@contextmanager
def progress_bar(total: int, unit: str, hidden: bool) -> Iterator[Callable[[str | None], None]]:
    """Gives a function to call for each item, with anything that must be said of it."""
    done = count(1)

    def advance(news: str | None) -> None:
        show(next(done))
        if news:
            say(news)

    with _bar(hidden, total=total, unit=unit) as (show, say):
        yield advance


def share_bar(hidden: bool) -> AbstractContextManager[ShowAndSay]:
    """For work of unknown size, which is shown from 0 to 1."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return _bar(hidden, total=1, bar_format=layout, miniters=0, smoothing=0)
