"""The store, for commands that report what is in it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from edge.cli.terminal import complain
from edge.store.database import data_folder, open_store
from edge.store.witness import loss_warning


@contextmanager
def store_to_report() -> Iterator[sqlite3.Connection]:
    """A store that has lost work is still reported on, but never as if all were well."""
    with open_store(data_folder()) as db:
        if loss := loss_warning(db, data_folder()):
            complain(loss)
        yield db
    if loss:
        raise SystemExit(1)
