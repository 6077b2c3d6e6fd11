"""The station, for commands that report what is in its store."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.cli.terminal import complain
from edge.station.station import Station


@contextmanager
def station_to_report() -> Iterator[Station]:
    """A store that has lost work is still reported on, but never as if all were well."""
    with (station := Station()).connected():
        if loss := station.review.loss_warning():
            complain(loss)
        yield station
    if loss:
        raise SystemExit(1)
