"""What a backup holds. It has a folder for each run, with what had changed since the run before.

    000001/contents.sealed       a `Contents`
    000001/G/N.sealed            slide N, in its group of 500 (`sealed_folders.py`)
    000001/bundle-NAME.sealed    an installed bundle's files

A run counts once it is whole, and never changes. A slide that was only marked or signed since has
its record alone in the new run, and its frames in an earlier one.
"""

from dataclasses import dataclass
from pathlib import Path

from edge.imaging.calibration import Calibration
from edge.store.audit import Problem
from edge.store.changes import Head
from edge.store.keys import Keyring
from edge.store.slide_record import LearningRecord
from edge.transfer.partials import is_unfinished
from edge.transfer.sealed_folders import SUFFIX, SealedFolder

PREFIX, CONTENTS = "edge-screen-backup-", "contents"
_RUN = "[0-9]" * 6
# A FAT folder holds some 20,000 such names, and is slow long before that.
SLIDES_IN_A_GROUP = 500


@dataclass(frozen=True)
class Entry:
    """A slide, by its `number` in the store. It is `whole` if this run has its frames too."""

    number: int
    uid: str
    barcode: str
    whole: bool


@dataclass(frozen=True)
class RigSettings:
    """What was damaged in the store is None. `bundles` names them all, in whatever run they are."""

    calibrations: tuple[Calibration, ...] | None = ()
    learning: LearningRecord | None = None
    bundles: tuple[str, ...] = ()
    bundle_in_use: str | None = None
    laboratory: str = ""
    choices: dict[str, str] | None = None
    former_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Place:
    """Of an entry in a backup."""

    run: int = 1
    entry: int = 0


@dataclass(frozen=True)
class Contents:
    """The store as it stood at its `head`, with the `problems` that it had.

    Its `unread` slides are tried again next time. Older files were last read again up to `reread`.
    The ID of its `last_slide` helps people to tell one rig's backup from another's.
    """

    at: str
    head: Head
    entries: tuple[Entry, ...]
    unread: tuple[int, ...]
    problems: tuple[Problem, ...]
    settings: RigSettings
    reread: Place
    slide_count: int
    last_slide: str


def run_name(run: int) -> str:
    return f"{run:06}"


def runs_in(backup: Path) -> list[int]:
    """Only the last can be unfinished, and it is then left out."""
    runs = sorted(int(path.name) for path in backup.glob(f"{_RUN}/"))
    return runs[:-1] if runs and is_unfinished(backup / run_name(runs[-1])) else runs


def has_runs(folder: Path) -> bool:
    runs = (folder / run_name(run) for run in runs_in(folder))
    return any(any(run.glob(f"*{SUFFIX}")) or any(run.glob(f"*/*{SUFFIX}")) for run in runs)


def was_begun(folder: Path) -> bool:
    """Whether it is all that is left of a backup whose first run was cut off."""
    return [path.name for path in folder.glob("*")] == [run_name(1)] and not runs_in(folder)


def run_at(path: Path, run: int, ring: Keyring) -> SealedFolder:
    return SealedFolder(path, f"backup/{run}", ring)


def slide_stem(number: int) -> str:
    return f"{number // SLIDES_IN_A_GROUP}/{number}"


def bundle_stem(name: str) -> str:
    return f"bundle-{name}"
