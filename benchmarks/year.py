"""A year of 40 small slides a day on a small disk, with daily backups and weekly archives.

    python -m benchmarks.year [--days 365] [--slides 40] [--disk-days 42] [--repeats 7]

Slides are stored as records, with no model. Each is one large field with a cell in it, so that
about the same share of it stays on the rig as of a real slide. The disk holds `--disk-days` of them
unarchived, as a 128 GB card does of adequate smears. It needs Linux and root.

A second clinic stops after its first month, and the two are then timed in turn. The exit status is
1 if the disk fills, a slide does not come back whole, or anything takes over twice as long.
"""

import argparse
import hashlib
import random
import shutil
import statistics
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.crashes.disk import loop_disk
from benchmarks.released import KEY
from benchmarks.stored_slides import add_frames, cell_of
from edge.base.clock import timestamp
from edge.base.records import Frame, Origin, Specimen, Status
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.jpeg import jpeg_of
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.review_crops import WHOLE_CELL_UM, review_crop
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.outcome import unscanned
from edge.rules.tally import Effect, Tally
from edge.station import signing
from edge.station.station import Station
from edge.store import room
from edge.store.slide_record import FieldRecord, FrameRecord, ScanRecord
from edge.store.space import DAY_S
from edge.store.store import Store
from edge.web.app import create_app
from edge.web.settings import Settings

ALLOWED_RATIO, FIRST_MONTH_DAYS, RECALLED = 2.0, 30, 200
NEW_YEAR_S, SIDE_PX = 1_924_992_000, 1600
BUNDLE = load_bundle(DEFAULT_BUNDLE)


def drawn_frame() -> FrameRecord:
    smear = draw_smear(SIDE_PX, SIDE_PX, seed=0)
    middle = min(
        smear.cells, key=lambda cell: abs(complex(cell.x, cell.y) - SIDE_PX * (0.5 + 0.5j))
    )
    cell = cell_of(BUNDLE, middle.x, middle.y, BUNDLE.manifest.abnormal[0], 0.9)
    picture = FieldPicture(SIDE_PX, SIDE_PX, SIDE_PX, SIDE_PX, UM_PER_PX, jpeg_of(smear.pixels, 90))
    crops = (review_crop(smear.pixels, cell, UM_PER_PX, WHOLE_CELL_UM),)
    field = FieldRecord(picture, crops, FieldPosition(), None)
    area_mm2 = (SIDE_PX * UM_PER_PX / 1000) ** 2
    return FrameRecord(Frame("a", Status.SCREENED, (cell,)), None, field, Effect(area_mm2=area_mm2))


def own_frame(frame: FrameRecord, barcode: str) -> FrameRecord:
    """Its picture ends with its slide's ID, so that no other slide's can pass for it."""
    assert frame.field
    picture = replace(frame.field.picture, jpeg=frame.field.picture.jpeg + barcode.encode())
    digest = hashlib.sha256(picture.jpeg).digest()
    return replace(frame, digest=digest, field=replace(frame.field, picture=picture))


class Clinic:
    def __init__(self, data: Path, outside: Path, frame: FrameRecord, slides: int) -> None:
        self.station, self.store = Station(data), Store(data)
        self.backup, self.archive = outside / "backup", outside / "archive"
        self._frame, self._slides, self.day = frame, slides, 0
        self._unsigned, self.least_free_mb = list[int](), float("inf")
        self.station.keys.use(KEY)
        self.station.people.add("Lead", "a long password", "123456")
        self.station.laboratory.rename("Simulated")
        self.pages = create_app(Settings(data, drive_roots=()), self.station).test_client()

    @contextmanager
    def today(self) -> Iterator[None]:
        noon = partial(float, NEW_YEAR_S + (self.day + 0.5) * DAY_S)
        with (
            mock.patch.object(time, "time", noon),
            self.station.connected(),
            self.store.connected(),
        ):
            yield

    def work_a_day(self) -> float:
        """Yesterday's slides are signed, and today's are scanned. Returns the backup's time."""
        self.day += 1
        with self.today():
            for slide_id in self._unsigned:
                self._sign(slide_id)
            self._unsigned = [self._scan(f"{self.day}-{n}") for n in range(self._slides)]
            began = time.perf_counter()
            if self.station.safekeeping.back_up(self.backup).audit.problems:
                sys.exit("A backup found damage.")
            took_s = time.perf_counter() - began
            self.least_free_mb = min(self.least_free_mb, room.free_mb(self.store))
            if self.day % 7 == 0:
                self.station.safekeeping.archive(self.archive)
        return took_s

    def _scan(self, barcode: str) -> int:
        room.check_room(self.store, 1)
        slide = unscanned(barcode, BUNDLE.identity, Specimen.LIQUID_BASED, Origin.FILES, None)
        manifest = BUNDLE.manifest_text.decode()
        scan = ScanRecord(
            slide, Tally(), timestamp(), True, UM_PER_PX, None, manifest, False, False
        )
        with self.store.transaction():
            slide_id = self.store.slides.add(uuid.uuid4().hex, scan)
            add_frames(self.store, slide_id, [own_frame(self._frame, barcode)])
        return slide_id

    def _sign(self, slide_id: int) -> None:
        store, result = self.store, Result.LSIL if slide_id % 10 == 0 else Result.NILM
        viewing = signing.Viewing(signing.version_of(store, store.slides.stored(slide_id)))
        signing.sign(
            store, slide_id, Statement(Adequacy.SATISFACTORY, result, True), "Lead", viewing
        )

    def page_s(self, address: str) -> float:
        """Its `month` is that of a week ago, which is a whole one in either clinic."""
        with self.today():
            month = time.strftime("%Y-%m", time.gmtime(time.time() - 7 * DAY_S))
            address = address.format(new=self._unsigned[0], month=month)
            began = time.perf_counter()
            status = self.pages.get(address).status_code
        if status != 200:
            sys.exit(f"{address} gives {status}.")
        return time.perf_counter() - began

    def comes_back_whole(self, slide_id: int) -> bool:
        with self.today():
            self.station.safekeeping.recall(slide_id, [self.archive])
            stored = self.store.frames.record(slide_id, self.store.frames.ids(slide_id)[0])
            return stored.field == own_frame(self._frame, self.store.slides.name_of(slide_id)).field


def _ratio(name: str, repeats: int, *timers: Callable[[], float]) -> float:
    times = zip(*([timer() for timer in timers] for _ in range(repeats)), strict=True)
    month_s, year_s = map(statistics.median, times)
    print(f"{name:28}{1000 * month_s:12.0f}{1000 * year_s:12.0f}{year_s / month_s:8.2f}")
    return float(year_s / month_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("days", 365), ("slides", 40), ("disk-days", 42), ("repeats", 7)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, frame = parser.parse_args(), drawn_frame()
    assert frame.field
    slide_mb = (len(frame.field.picture.jpeg) + len(frame.field.crops[0].jpeg)) / 1e6
    disk_mb = round(options.disk_days * options.slides * slide_mb + 2 * room.RESERVE_MB)
    with ExitStack() as held:
        clinics = []
        for days in (min(FIRST_MONTH_DAYS, options.days), options.days):
            place = Path(held.enter_context(TemporaryDirectory()))
            held.enter_context(mock.patch.dict("os.environ", XDG_STATE_HOME=str(place)))
            disk = held.enter_context(loop_disk(place, disk_mb))
            clinics.append(clinic := Clinic(disk.root / "data", place, frame, options.slides))
            held.callback(clinic.station.close)
            while clinic.day < days:
                clinic.work_a_day()
        total_mb, count = shutil.disk_usage(disk.root).total / 1e6, len(clinic.store.slides.ids())
        print(f"{count} slides of {slide_mb:.2f} MB, on a disk of {total_mb:.0f} MB.")
        print(f"Least free: {clinic.least_free_mb:.0f} MB.")
        print(f"{'ms':28}{'first month':>12}{'last day':>12}{'ratio':>8}")
        addresses = ["/", "/?shelf=signed", "/?q=9-1", "/slides/{new}", "/slides/{new}/sign"]
        addresses += ["/slides/1/report", "/scan", "/transfer", "/upkeep", "/learning"]
        addresses.append("/quality?month={month}")
        ratios = [
            _ratio(address, 3 * options.repeats, *(partial(c.page_s, address) for c in clinics))
            for address in addresses
        ]
        ratios.append(_ratio("daily backup", options.repeats, *(c.work_a_day for c in clinics)))
        archived = sorted(clinic.store.archived.ids())
        chosen = random.Random(0).sample(archived, min(RECALLED, len(archived)))
        whole = sum(map(clinic.comes_back_whole, chosen))
        print(
            f"Of {len(archived)} archived slides, {len(chosen)} were recalled: {whole} are whole."
        )
        problems = [
            p for of in (None, clinic.backup, clinic.archive) for p in _problems(clinic, of)
        ]
        print(f"Problems in the store, its backup and its archive: {len(problems)}.")
    sys.exit(max(ratios) > ALLOWED_RATIO or whole < len(chosen) or bool(problems))


def _problems(clinic: Clinic, of: Path | None) -> tuple[object, ...]:
    return clinic.station.safekeeping.verify(of).problems


if __name__ == "__main__":
    main()
