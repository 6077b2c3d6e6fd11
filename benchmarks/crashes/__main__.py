"""Kill each kind of work that writes, or cut its disk's power, at random instants.

    python -m benchmarks.crashes [--kills 700] [--cuts 600] [--torn 700] [--seed 0] [--without-sync]

After each, nothing acknowledged may be lost, nothing half done may be visible, earlier results must
be unchanged, `verify` must be clean, and the work must run to its end when it is started again.
The exit status is 1 if any trial fails.

Power cuts need Linux and root. A cut loses all that was not synced, and a torn one leaves parts of
it, with noise. `--without-sync` turns every sync off, to show that the cuts do lose something.
"""

import argparse
import io
import os
import random
import shutil
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.crashes import jobs, keeping_jobs
from benchmarks.crashes.disk import Disk, NoDisk, loop_disk
from benchmarks.crashes.jobs import STICK, STORE, Broken, Job, output_of, shown_slides
from benchmarks.crashes.tearing import files_in, tear
from benchmarks.crashes.victim import Instant, count_steps, killed_at
from benchmarks.released import KEY, RELEASED
from edge.base.durable import flush_and_forget, sync_folder
from edge.base.errors import EdgeError
from edge.store import opening
from edge.store.schema import FollowUp
from edge.store.store import Store

JOBS = jobs.JOBS | keeping_jobs.JOBS
# From within one call to beyond a commit, as powers of ten of a second.
DELAY_EXPONENTS = (-5.5, -2.5)
ENDINGS = ("none done", "part done", "all done", "FAILED")


@dataclass(frozen=True)
class Rehearsal:
    """A job's starting folder, and what it does when it is left alone."""

    job: Job
    start: Path
    steps: dict[str, int]
    facts: Sequence[object]
    earlier: dict[str, list[str]]


@contextmanager
def _copy_of(start: Path, place: Path) -> Iterator[Path]:
    work = Path(shutil.copytree(start, place / "work"))
    for path in (work, *work.rglob("*")):
        (flush_and_forget if path.is_file() else sync_folder)(path)
    sync_folder(place)
    try:
        yield work
    finally:
        shutil.rmtree(work)


def _quietly(act: Callable[[], None]) -> None:
    with redirect_stdout(io.StringIO()):
        act()


def rehearse(job: Job, start: Path) -> Rehearsal:
    shutil.copytree(RELEASED, start)
    with chdir(start):
        STICK.mkdir()
        Store(STORE).keys.use(KEY)
        if job.migrated:
            Store(STORE).slides.ids()
        if job.prepare:
            job.prepare()
    with _copy_of(start, start.parent) as work, chdir(work):
        earlier = shown_slides()
        _quietly(job.act)  # Also imports all that it needs, so that no fork has to.
        facts = job.observe()
    with _copy_of(start, start.parent) as work, chdir(work):
        return Rehearsal(job, start, count_steps(job.act), facts, earlier)


def _without_sync(act: Callable[[], None]) -> None:
    prepare = opening._prepare

    def carelessly(db: sqlite3.Connection, path: Path, follow_up: FollowUp) -> None:
        prepare(db, path, follow_up)
        db.execute("PRAGMA synchronous = OFF")

    with mock.patch.object(opening, "_prepare", carelessly), mock.patch("os.fsync"):
        act()


def _examine(rehearsal: Rehearsal, printed: list[str]) -> str:
    job, expected = rehearsal.job, rehearsal.facts
    acknowledged = sum(line.startswith(job.acknowledges) for line in printed)
    facts = job.observe()
    if len(facts) < acknowledged:
        raise Broken(f"Of {acknowledged} acknowledged, {len(facts)} are there.")
    if facts != expected[: len(facts)]:
        raise Broken("Something half written is visible.")
    output_of("verify")
    if not (job.changes_slides or rehearsal.earlier.items() <= shown_slides().items()):
        raise Broken("An earlier slide has changed.")
    if len(facts) == len(expected):
        return ENDINGS[2]
    _quietly(job.act)
    if job.observe() != expected:
        raise Broken("Started again, it ends otherwise.")
    output_of("verify")
    return ENDINGS[bool(facts)]


def trial(
    rehearsal: Rehearsal,
    rng: random.Random,
    place: Path,
    disk: Disk | None,
    torn: bool,
    synced: bool,
) -> str:
    act = rehearsal.job.act
    kind, steps = rng.choice(sorted(rehearsal.steps.items()))
    # A tenth fall after the last step, when all is acknowledged and most could be lost.
    step = rng.randint(1, round(steps * 1.1))
    instant = Instant(kind, step, 10 ** rng.uniform(*DELAY_EXPONENTS))
    with _copy_of(rehearsal.start, disk.root if disk else place) as work:
        with chdir(work):
            printed = killed_at(act if synced else lambda: _without_sync(act), instant)
        if disk:
            written = files_in(work)
            disk.cut_power()
            if torn:
                tear(written, files_in(work), rng)
        with chdir(work):
            try:
                return _examine(rehearsal, printed)
            except (Broken, EdgeError, OSError, sqlite3.Error) as error:
                print(f"{rehearsal.start.name}, {kind} step {step}: {error}", file=sys.stderr)
                return ENDINGS[3]


def _print_table(title: str, names: Sequence[str], endings: Counter[tuple[str, str]]) -> None:
    print(f"{f'{endings.total()} {title}':18}" + "".join(f"{ending:>11}" for ending in ENDINGS))
    for name in names:
        print(f"  {name:16}" + "".join(f"{endings[name, ending]:11}" for ending in ENDINGS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=700)
    parser.add_argument("--cuts", type=int, default=600)
    parser.add_argument("--torn", type=int, default=700)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--without-sync", action="store_true")
    options = parser.parse_args()
    rng, names, failed = random.Random(options.seed), options.jobs, False
    with ExitStack() as held:
        place = Path(held.enter_context(TemporaryDirectory()))
        os.environ |= {"EDGE_SCREEN_DATA": str(STORE), "XDG_STATE_HOME": str(place / "state")}
        try:
            loop = held.enter_context(loop_disk(place)) if options.cuts or options.torn else None
        except NoDisk as error:
            parser.error(
                f"Power cannot be cut here ({error}): run as root, or with --cuts 0 --torn 0."
            )
        rehearsals = {name: rehearse(JOBS[name], place / name) for name in names}
        for title, disk in (("kills", None), ("cuts", loop), ("torn", loop)):
            count, how = getattr(options, title), (title == "torn", not options.without_sync)
            endings = Counter(
                (name, trial(rehearsals[name], rng, place, disk, *how))
                for name in (names[number % len(names)] for number in range(count))
            )
            if count:
                _print_table(title, names, endings)
            failed |= any(ending == ENDINGS[3] for _, ending in endings)
    sys.exit(failed)


if __name__ == "__main__":
    main()
