"""The jobs that keep a clinic's work safe: corrections, keys, parcels, backups and archives."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crashes.jobs import STICK, STORE, Broken, Job, edge_screen, output_of, shown_slides
from benchmarks.released import KEY, RELEASED
from edge.rules.programme_key import ProgrammeKey
from edge.station.station import Station
from edge.store.copies import copy_of
from edge.store.slide_record import FrameRecord
from edge.store.store import Store
from edge.transfer.backup.layout import runs_in

BACKUP, PARCEL = STICK / "backup", STICK / "a.parcel"
# The signed slide, and the two that are voided first.
TO_ARCHIVE = (1, 3, 4)
CORRECTIONS = (
    ("withdraw", "unfinished", "frames/b.jpg"),
    ("rename", "unfinished", "renamed"),
    ("specimen", "renamed", "liquid-based"),
    ("void", "renamed"),
)
NEW_KEYS = tuple(ProgrammeKey(bytes([number]) * 16) for number in (1, 2))


def _correct() -> None:
    for correction in CORRECTIONS[len(_corrected()) :]:
        edge_screen(*correction, "--reason=A slip")
        print("Corrected.", flush=True)


def _corrected() -> list[object]:
    with (store := Store(STORE)).connected():
        slide = store.slides.stored(3)
        changes = [each.change for each in slide.history.corrections]
        counted = sum(not frame.withdrawn for frame in store.frames.of_slide(3))
        follow = counted < slide.frame_count, slide.barcode != "unfinished"
        if (*follow, slide.slide.specimen == "liquid-based", "void" in slide.barcode) != tuple(
            at < len(changes) for at in range(len(CORRECTIONS))
        ):
            raise Broken("The slide does not follow from its corrections.")
    return [*changes]


def _replace_keys() -> None:
    for key in NEW_KEYS[len(_keys()) :]:
        Station().keys.use(key)
        print("In use.", flush=True)


def _keys() -> list[ProgrammeKey]:
    ring = Station().keys.ring()
    first, *later = *ring.former, ring.require_current()
    if first != KEY:
        raise Broken("The first key is lost.")
    return later


def _send_parcel_and_lose_the_store() -> None:
    output_of("export", "--format=slides", "--out", PARCEL)
    _lose_the_store()


def _lose_the_store() -> None:
    STORE.rename("lost")
    Store(STORE).keys.use(KEY)


def _back_up_and_lose_the_store() -> None:
    output_of("backup", BACKUP)
    _lose_the_store()


def _arrived() -> list[object]:
    shown = shown_slides()
    with (store := Store(STORE)).connected():
        slides = [store.slides.stored(number) for number, _ in enumerate(shown, 1)]
        return [
            (shown[s.barcode], s.resumable, store.reviews.standing(s), store.reviews.marks(s.id))
            for s in slides
        ]


def _import() -> None:
    edge_screen("import", PARCEL)
    print("Taken in.\n" * len(shown_slides()), end="", flush=True)


def _void_two() -> None:
    for slide in ("unfinished", "deep"):
        output_of("void", slide, "--reason=Broken")


def _back_up_and_work_on() -> None:
    output_of("backup", BACKUP)
    _void_two()
    output_of("run", "frames", "--slide=new", "--um-per-px=0.25", "--bundle=bundle", "--threads=1")


def _backed_up(earlier_runs: int) -> list[list[str]]:
    """The earlier runs must stay sound whatever becomes of this one."""
    runs = sum(len(runs_in(folder)) for folder in STICK.glob("*"))
    checked = [output_of("verify", "--json", STICK)] if runs else []
    # Without the chain's head, which differs with the time.
    return [[line.partition('"head"')[0] for line in checked[0]]] if runs > earlier_runs else []


def _frames(store: Store, slide_id: int) -> list[FrameRecord]:
    with store.snapshot():
        copy = copy_of(store, slide_id)
        return [*map(copy.frame, range(len(copy.record.frames)))]


def _away() -> list[int]:
    """Each slide that is archived is brought back, in a copy, and compared with what it was."""
    with TemporaryDirectory() as scratch:
        station = Station(shutil.copytree(STORE, Path(scratch, "copy")))
        away = [n for n in TO_ARCHIVE if station.review.stored(n).archived]
        original = Store(shutil.copytree(RELEASED / "store", Path(scratch, "was")), read_only=True)
        for slide_id in TO_ARCHIVE:
            station.safekeeping.recall(slide_id, [STICK])
            if _frames(Store(station.data_folder), slide_id) != _frames(original, slide_id):
                raise Broken("A slide does not come back whole.")
    return away


def _archive_all() -> None:
    _void_two()
    output_of("archive", "--to", STICK)


def _recall() -> None:
    for slide_id in TO_ARCHIVE:
        Station().safekeeping.recall(slide_id, [STICK])
        print("Back.", flush=True)


def _archive() -> None:
    edge_screen("archive", "--to", STICK)


JOBS = {
    "corrections": Job(_correct, _corrected, "Corrected", changes_slides=True),
    "new key": Job(_replace_keys, _keys, "In use"),
    "sealed import": Job(_import, _arrived, "Taken in", _send_parcel_and_lose_the_store),
    "first backup": Job(lambda: edge_screen("backup", STICK), lambda: _backed_up(0), "Wrote"),
    "daily backup": Job(
        lambda: edge_screen("backup", BACKUP), lambda: _backed_up(1), "Wrote", _back_up_and_work_on
    ),
    "restore": Job(
        lambda: edge_screen("restore", BACKUP),
        _arrived,
        ("  amended", "  Zoë", "  unfinished", "  deep"),
        _back_up_and_lose_the_store,
    ),
    "archive": Job(_archive, _away, "Archived", _void_two),
    "migrate, archive": Job(_archive, _away, "Archived", migrated=False),
    "recall": Job(_recall, lambda: sorted({*TO_ARCHIVE} - {*_away()}), "Back", _archive_all),
}
