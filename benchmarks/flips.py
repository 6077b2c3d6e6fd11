"""Flip one byte of a store, and see whether any command then gives another result in silence.

    python -m benchmarks.flips [--flips 400] [--seed 0] [--before-migration]

Each flip is in a fresh copy of the fixture store. A command must print what it did before, or fail
with a message; and where one fails, `verify` must too. Otherwise the exit status is 1.
"""

import argparse
import random
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from benchmarks.released import KEY, RELEASED, plain_bytes
from edge.cli.main import main as edge_screen
from edge.store.location import FILE_NAME
from edge.store.store import Store

COMMANDS = (
    ("list", "--json"),
    *(("show", slide, "--json") for slide in ("amended", "Zoë/2", "unfinished", "deep")),
    *(("export", f"--format={kind}") for kind in ("csv", "html", "slides")),
    ("export", "--format=csv", "--only=awaiting"),
)
HARMLESS, CAUGHT, WRONG = "changed nothing", "reported", "WRONG"
PAGE_BYTES = 4096


def _answer(folder: Path, command: tuple[str, ...]) -> bytes | None:
    """None if the command fails with a message. One that would print a traceback raises."""
    out = folder / "exported"
    arguments = [*command, "--out", str(out)] if command[0] == "export" else command
    settings = {"EDGE_SCREEN_DATA": str(folder)}
    result = CliRunner().invoke(edge_screen, arguments, env=settings, catch_exceptions=False)
    if result.exit_code:
        return None
    return plain_bytes(out) if command[0] == "export" else result.stdout_bytes


def _places(content: bytes, store: Path) -> tuple[range, list[int]]:
    """Every byte; and those of rows, indexes and page headers, which pictures far outnumber."""
    with closing(sqlite3.connect(store / FILE_NAME)) as db:
        query = "SELECT jpeg FROM fields UNION ALL SELECT jpeg FROM crops"
        large = b"".join(row[0] for row in db.execute(query))
        large += b"".join(b"".join(row[1:]) for row in db.execute("SELECT * FROM footprints"))
    pieces = {large[at : at + 8] for at in range(len(large))}
    small = [at for at, byte in enumerate(content) if byte and content[at : at + 8] not in pieces]
    headers = [page + at for page in range(0, len(content), PAGE_BYTES) for at in range(16)]
    return range(len(content)), [*small, *headers * 4]


def _verdict(folder: Path, expected: list[bytes | None]) -> str:
    answers = [_answer(folder, command) for command in COMMANDS]
    if any(answer not in (None, right) for answer, right in zip(answers, expected, strict=True)):
        return WRONG
    if _answer(folder, ("verify",)) is None:
        return CAUGHT
    return WRONG if None in answers else HARMLESS


def flip_bytes(count: int, seed: int, migrated: bool = True) -> Counter[str]:
    rng, verdicts = random.Random(seed), Counter[str]()
    with TemporaryDirectory() as scratch:
        sound = Path(shutil.copytree(RELEASED / "store", Path(scratch, "sound")))
        Store(sound).keys.use(KEY)
        if migrated:
            Store(sound).slides.ids()
        content = (sound / FILE_NAME).read_bytes()
        everywhere, structure = _places(content, sound)
        folder = Path(shutil.copytree(sound, Path(scratch, "store")))
        expected = [_answer(folder, command) for command in COMMANDS]
        if None in expected:
            raise RuntimeError("The fixture store cannot be read even as it is.")
        for number in range(count):
            at = rng.choice(structure if number % 4 else everywhere)
            mask = rng.choice([1 << rng.randrange(8), rng.randrange(1, 256)])
            shutil.rmtree(folder)
            shutil.copytree(sound, folder)
            flipped = bytes([content[at] ^ mask])
            (folder / FILE_NAME).write_bytes(content[:at] + flipped + content[at + 1 :])
            try:
                verdict = detail = _verdict(folder, expected)
            except Exception as error:  # noqa: BLE001 - any traceback is a finding
                verdict, detail = WRONG, repr(error)
            if verdict == WRONG:
                print(f"Byte {at} ^ {mask}: {detail}", file=sys.stderr)
            verdicts[verdict] += 1
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flips", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--before-migration", action="store_true", help="flip the store as released"
    )
    options = parser.parse_args()
    verdicts = flip_bytes(options.flips, options.seed, not options.before_migration)
    for verdict in (HARMLESS, CAUGHT, WRONG):
        print(f"{verdict:16}{verdicts[verdict]:6}")
    sys.exit(verdicts[WRONG] > 0)


if __name__ == "__main__":
    main()
