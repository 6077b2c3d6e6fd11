"""A progress bar, where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edge.cli.terminal import complain


def _complain_if(failure: str | None) -> None:
    if failure:
        complain(failure)


@contextmanager
def progress_bar(total: int, unit: str, hidden: bool) -> Iterator[Callable[[str | None], None]]:
    """Gives a function to call for each item, with its failure if it had one."""
    if hidden or not sys.stderr.isatty():
        yield _complain_if
        return
    from tqdm import tqdm  # Only here: it would add a twentieth to a short run.

    def advance(failure: str | None) -> None:
        bar.update()
        if failure:
            with tqdm.external_write_mode():
                complain(failure)

    tqdm.monitor_interval = 0  # Its thread serves only bars that are seldom updated.
    with tqdm(total=total, unit=unit, leave=False) as bar:
        yield advance
