"""The work that is cut off. Each job runs in a copy of the released store's folder.

A job makes a fixed series of facts true, and prints a line as it acknowledges each. Whenever it
dies, the facts that can be observed must be the start of that series, and no fewer than it had
acknowledged. Run again, it must make the rest true.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from benchmarks.released import plain_bytes
from edge.bundle.files import load_bundle
from edge.cli.main import main
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.screening.site import Site
from edge.station.review import Review
from edge.store import installed_bundles, worklist
from edge.store.location import FILE_NAME
from edge.store.schema import OLDEST_VERSION
from edge.store.store import Store

STORE, STICK = Path("store"), Path("stick")
REVIEWER, PIN = "Zoë 李", "314159"
OLD_EXPORT = b"an earlier export"
EXPORTS = ("csv", "html", "slides", "cells")
UNSIGNED = 2


class Broken(Exception):
    """What a crash left behind breaks a promise."""


@dataclass(frozen=True)
class Job:
    """`acknowledges` is the start of each printed line that stands for one more fact.

    Unless the store is `migrated` beforehand, the job finds it as the release left it.
    """

    act: Callable[[], None]
    observe: Callable[[], Sequence[object]]
    acknowledges: str | tuple[str, ...]
    prepare: Callable[[], None] | None = None
    migrated: bool = True
    changes_slides: bool = False


def output_of(*arguments: str | Path) -> list[str]:
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    if result.exit_code:
        raise Broken(f"`{arguments[0]}` fails: {result.output}")
    return result.stdout.splitlines()


def edge_screen(*arguments: str | Path) -> None:
    if main([*map(str, arguments)], standalone_mode=False):
        raise Broken(f"`{arguments[0]}` fails.")


def shown_slides() -> dict[str, list[str]]:
    slides = [json.loads(line)["slide"] for line in output_of("list", "--json")]
    return {slide: output_of("show", slide, "--json") for slide in slides}


def _scan() -> None:
    resume = ["--resume"] * bool(Store(STORE).slides.find("new"))
    options = ("--um-per-px=0.25", "--bundle=bundle", "--threads=1", "--json")
    edge_screen("run", "frames", "frames/a.jpg", "--slide=new", *options, *resume)


def _scanned() -> list[str]:
    *frames, last = shown_slides().get("new", ["null"])
    if not (slide := json.loads(last)):
        return []
    cells = [cell for frame in frames for cell in json.loads(frame)["cells"]]
    if slide["cell_count"] != sum(not cell["second_look"] for cell in cells):
        raise Broken("The slide's count is not that of its frames.")
    return [*frames, last] if slide["complete"] else frames


def _sign() -> None:
    done = len(_signed())
    with (store := Store(STORE)).connected():
        if not done:
            store.reviews.mark(store.frames.ranking(UNSIGNED)[1], "LSIL", REVIEWER)
            print("Stored a mark.", flush=True)
        for result, reason in ((Result.LSIL, ""), (Result.HSIL, "Read again"))[max(0, done - 1) :]:
            version = Review(store).version(UNSIGNED)
            statement = Statement(Adequacy.SATISFACTORY, result, amendment_reason=reason)
            Review(store).sign(UNSIGNED, statement, REVIEWER, PIN, version, despite_marks=True)
            print("Stored a sign-off.", flush=True)


def _signed() -> list[object]:
    with (store := Store(STORE)).connected():
        marks = [*store.reviews.marks(UNSIGNED).items()][1:]
        standing = store.reviews.standing(store.slides.stored(UNSIGNED))
        if bool(standing.final) != (UNSIGNED in store.worklist.slides_on(worklist.Shelf.SIGNED)):
            raise Broken("The worklist disagrees with the sign-offs.")
    return [*marks, *((signoff.statement, signoff.labels) for signoff in standing.history)]


def _digest(path: Path) -> str:
    files = sorted(filter(Path.is_file, [path, *path.rglob("*")]))
    return hashlib.sha256(b"".join(map(plain_bytes, files))).hexdigest()


def _export_once_before() -> None:
    (STICK / EXPORTS[0]).write_bytes(OLD_EXPORT)


def _export() -> None:
    for kind in EXPORTS[len(_exported()) :]:
        edge_screen("export", f"--format={kind}", "--out", STICK / kind)


def _exported() -> list[str]:
    if (STICK / EXPORTS[0]).read_bytes() == OLD_EXPORT:
        return []
    return [_digest(STICK / kind) for kind in EXPORTS if (STICK / kind).exists()]


def _installed() -> list[str]:
    current = installed_bundles.read_choice(STORE).current
    return [] if current == installed_bundles.SHIPPED else output_of("bundle", "check")


def _learn() -> None:
    """What `edge-screen learn` does with a change that has passed its trial."""
    bundle = load_bundle(Path("bundle")).identity
    with (store := Store(STORE)).connected():
        store.learned.adopt(bundle, Site(np.ones(4), 0.0, 1.0, lines={"abnormal": 1.0}), {})
    print("Accepted.", flush=True)


def _learnt() -> list[object]:
    with (store := Store(STORE)).connected():
        first, *later = store.learned.versions()
        if (store.learned.in_use(first.bundle) == first.version) == bool(later):
            raise Broken("A version was stored and not put in use, or the reverse.")
        return [v.version for v in later if store.learned.site(v.version)]


def _migrate() -> None:
    with Store(STORE).connected():
        print("Opened.", flush=True)


def _migrated() -> list[int]:
    with closing(sqlite3.connect(STORE / FILE_NAME)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
    return [] if version == OLDEST_VERSION else [version]


JOBS = {
    "scan": Job(_scan, _scanned, "{"),
    "sign-off": Job(_sign, _signed, "Stored"),
    "sealed export": Job(_export, _exported, "Wrote", _export_once_before),
    "bundle install": Job(lambda: edge_screen("bundle", "install", "bundle"), _installed, "Check"),
    "learning step": Job(_learn, _learnt, "Accepted"),
    "migration": Job(_migrate, _migrated, "Opened", migrated=False),
}
