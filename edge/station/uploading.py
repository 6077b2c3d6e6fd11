"""A slide whose images arrive one by one, from any number of browsers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import IO, Unpack

from edge.base.errors import CallError, PinNeededError, StoreError
from edge.base.i18n import _
from edge.base.records import Frame, Origin
from edge.capture.files import FileSource, is_named_as_a_label
from edge.capture.tiles import is_one_field
from edge.imaging.decoding import header_of
from edge.imaging.folders import is_hidden
from edge.imaging.formats.scanners import SCANNER_SUFFIXES
from edge.rules.chosen_files import NOT_ARRIVED, ChosenFile, FileState
from edge.rules.corrections import MAX_REASON_LENGTH, Change, checked_reason
from edge.rules.outcome import judged
from edge.scanning.large_files import OnProgress
from edge.scanning.large_uploads import add_large_file
from edge.scanning.scan import Scan
from edge.scanning.uploads import ArrivedFile, Upload, file_name, holds_many_fields, spooled_name
from edge.scanning.workers import screeners_for
from edge.screening.screener import Screener
from edge.station.calibrating import Calibrating
from edge.station.file_jobs import FileJob, FileJobs
from edge.station.microscope import Microscope
from edge.station.models import Models
from edge.station.scan_requests import ScanOptions, ScanRequest, plan_scan
from edge.store import room
from edge.store.spool import Arrivals
from edge.store.store import Store

# The scans of so many slides stay in memory between uploads, at some 5 MB each. Reading one from
# the store takes as long as it has frames.
SCANS_KEPT = 4
# Three adequate smears' worth. Finishing stores a frame for each file that is missing.
MAX_MISSING = 1000
# So much of a file's name goes into the reason for a correction.
_NAME_IN_REASON = 80
_SLIDE_SUFFIXES = SCANNER_SUFFIXES | {".tif", ".tiff"}


@dataclass(frozen=True)
class MissingFile:
    """It has a `size` in bytes if a browser chose it. An `awaited` one may be on its way."""

    source: str
    why: str
    size: int | None
    awaited: bool


@dataclass(frozen=True)
class UploadedFiles:
    """Of the files `chosen` and not dismissed, so many were `read`, and the rest are missing.

    `missing` and `gaps` hold only the first few. `version` changes whenever any of this does.
    """

    version: str
    chosen: int
    read: int
    missing: tuple[MissingFile, ...]
    dismissed: tuple[str, ...]
    gaps: tuple[Frame, ...]

    @property
    def missing_count(self) -> int:
        return self.chosen - self.read


class Uploading:
    """Files are first chosen and then added. Whatever else fails, an added file stays awaited."""

    def __init__(
        self,
        store: Store,
        microscope: Microscope,
        models: Models,
        calibrating: Calibrating,
        jobs: FileJobs,
    ) -> None:
        self._jobs = jobs
        self._store, self._microscope = store, microscope
        self._models, self._calibrating = models, calibrating
        self._scans: dict[int, Scan] = {}
        # Held from naming an upload until it is stored, so that no two get the same name.
        self._in_hand = threading.Lock()

    def begin(self, barcode: str, **options: Unpack[ScanOptions]) -> int:
        """Returns the slide's number. `Scanning.finish` ends it."""
        request = ScanRequest(barcode, **options)
        with self._in_hand:
            plan = plan_scan(self._store, self._calibrating, request, Origin.FILES)
            return plan.open(self._screener(plan.slide_id).bundle, frames=1).slide_id

    def check_open(self, slide_id: int) -> None:
        """Raises unless the slide takes uploads."""
        if self._store.slides.get(slide_id).origin is not Origin.FILES:
            raise CallError(_("Images cannot be added to a slide that a camera scanned."))
        self._store.slides.check_resumable(slide_id)

    def choose(self, slide_id: int, files: Sequence[ChosenFile]) -> list[bool]:
        """Each is missing from now until it is added. Says which are wanted: not hidden ones.

        Needs neither rig nor models, so that it can be done while uploads have to wait.
        """
        _check_count(len(files))
        files = [replace(file, name=file_name(file.name)) for file in files]
        is_wanted = _wanted([file.name for file in files])
        wanted = list(compress(files, is_wanted))
        with self._scan(slide_id) as scan, self._store.transaction():
            listed = self._store.chosen_files.file_list(slide_id)
            if new := listed.choose(wanted):
                _check_count(len(listed.missing))
                self._store.chosen_files.add(slide_id, new)
                self._reopen(scan)
        return is_wanted

    def add(self, slide_id: int, upload: Upload, path: Path) -> Frame:
        """The file that it `replaces` stays missing unless this is screened as a new field."""
        if is_hidden(file_name(upload.name)):
            raise CallError(_("A hidden or system file is not a picture."))
        with self._scan(slide_id) as scan, self._microscope.alone():
            return ArrivedFile(self._store, scan, upload, path).add(self._screener(slide_id))

    def receive(
        self, slide_id: int, upload: Upload, content: IO[bytes], size: int
    ) -> Frame | FileJob:
        """As `add`, but a whole slide or a video is screened in the background."""
        with ExitStack() as held:
            arrivals = held.enter_context(closing(Arrivals(self._store.folder)))
            path = arrivals.add(spooled_name(upload.name), content, size)
            if is_one_field(header_of(path), self._store.slides.setup(slide_id).um_per_px):
                return self.add(slide_id, upload, path)

            def work(on_progress: OnProgress) -> Frame:
                with closing(arrivals):
                    return self._add_large(slide_id, upload, path, on_progress)

            job = self._jobs.start(file_name(upload.name), work, slide_id)
            held.pop_all()
        return job

    def _add_large(
        self, slide_id: int, upload: Upload, path: Path, on_progress: OnProgress
    ) -> Frame:
        """With a scan and models of its own, since it may take many minutes."""
        bundle = self._models.bundle_for(slide_id)
        screeners = screeners_for(FileSource(path), bundle, self._models.threads)
        with ExitStack() as held:
            with self.held_back(slide_id):
                self.check_open(slide_id)
                scan = held.enter_context(Scan(self._store, slide_id))
            return add_large_file(scan, upload, path, screeners, on_progress)

    def reason_to_wait(self, slide_id: int) -> str | None:
        """Why it is no use sending a file just now."""
        if why := self._jobs.reason_to_wait():
            return why
        try:
            room.check_reserve(self._store, self._store.slides.name_of(slide_id))
        except StoreError as error:
            return str(error)
        return None

    def unread(self, slide_id: int) -> tuple[str, ...]:
        """The sources that keep the slide incomplete, whether or not they have arrived."""
        return tuple(self._store.chosen_files.file_list(slide_id).missing)

    def holds_many_fields(self, slide_id: int, source: str) -> bool:
        return holds_many_fields(self._store.chosen_files.file_list(slide_id), source)

    def version(self, slide_id: int) -> str:
        return self._store.chosen_files.version(slide_id)

    def files(self, slide_id: int, most: int = 50) -> UploadedFiles:
        """With at `most` so many missing files, those that were unreadable first, and gaps."""
        store = self._store
        with store.snapshot():
            files, frame_ids = store.chosen_files.file_list(slide_id), store.frames.ids(slide_id)
            sizes = {each.source: each.file.size for each in files.listed}

            def missing(source: str) -> MissingFile:
                places = files.unreadable_places(source)
                why = store.frames.get(slide_id, frame_ids[places[-1]]).reason if places else None
                return MissingFile(source, why or NOT_ARRIVED, sizes.get(source), not places)

            sources = [*files.sources(FileState.UNREAD), *files.sources(FileState.AWAITED)]
            gaps = store.frames.open_gaps(slide_id)
            read = len(files.sources(FileState.READ))
            return UploadedFiles(
                version=self.version(slide_id),
                chosen=read + len(sources),
                read=read,
                missing=tuple(map(missing, sources[:most])),
                dismissed=tuple(files.sources(FileState.DISMISSED)),
                gaps=tuple(store.frames.get(slide_id, n) for n in gaps[:most]),
            )

    def dismiss(self, slide_id: int, source: str, reason: str, by: str | None = None) -> None:
        """A missing file no longer keeps the slide incomplete. Its frames are withdrawn."""
        reason = checked_reason(reason)
        with self._scan(slide_id) as scan, self._store.transaction():
            state = self._store.chosen_files.file_list(slide_id).states.get(source)
            if state not in (FileState.AWAITED, FileState.UNREAD):
                raise CallError(_("That file is not missing: it may have arrived meanwhile."))
            if state is FileState.AWAITED:
                scan.add_unreadable(source, NOT_ARRIVED)
            note = _("File %(file)s dismissed. %(reason)s")
            self._correct(scan, Change.WITHDRAW, source, note, reason, by)

    def take_back(self, slide_id: int, source: str, by: str | None = None) -> None:
        """A dismissed file is missing again."""
        with self._scan(slide_id) as scan, self._store.transaction():
            if source not in self._store.chosen_files.file_list(slide_id).sources(
                FileState.DISMISSED
            ):
                raise CallError(_("That file is not dismissed."))
            self._correct(
                scan, Change.REINSTATE, source, _("File %(file)s is wanted again"), "", by
            )

    @contextmanager
    def held_back(self, slide_id: int) -> Iterator[None]:
        """Once any upload in hand is stored, and with the slide's scan out of memory."""
        with self._in_hand:
            self._scans.pop(slide_id, None)
            yield

    def _screener(self, slide_id: int | None) -> Screener:
        return self._models.screener_of(self._models.bundle_for(slide_id))

    def _correct(
        self, scan: Scan, change: Change, source: str, note: str, reason: str, by: str | None
    ) -> None:
        """All the source's unreadable frames, since each would keep it missing by itself."""
        store, slide_id = self._store, scan.slide_id
        if store.reviews.signoffs(slide_id):
            raise PinNeededError(_("This slide has been signed, so a reviewer must give a PIN."))
        name = "".join(filter(str.isprintable, source))[-_NAME_IN_REASON:]
        note = (note % {"file": name, "reason": reason})[:MAX_REASON_LENGTH]
        frames = tuple(store.chosen_files.file_list(slide_id).unreadable_places(source))
        self._reopen(scan)
        store.corrections.record(slide_id, change, note, by, frames=frames)

    def _reopen(self, scan: Scan) -> None:
        """So that only another Finish can make the slide complete, which seals it."""
        record = self._store.slides.scan_record(scan.slide_id)
        if record.tally.finished:
            tally = replace(record.tally, finished=False)
            slide = judged(record.slide, tally, scan.progress.rule)
            self._store.slides.update(scan.slide_id, slide, tally)

    @contextmanager
    def _scan(self, slide_id: int) -> Iterator[Scan]:
        with self._in_hand:
            self.check_open(slide_id)
            scan = self._scans.pop(slide_id, None) or Scan(self._store, slide_id)
            self._scans = dict([*self._scans.items(), (slide_id, scan)][-SCANS_KEPT:])
            with scan:
                yield scan


def _wanted(names: list[str]) -> list[bool]:
    """A picture of the label, which a scanner saves beside its file, may show a patient's name."""
    stems = {Path(name).stem for name in names if Path(name).suffix.lower() in _SLIDE_SUFFIXES}
    has_scanner = any(Path(name).suffix.lower() in SCANNER_SUFFIXES for name in names)

    def is_label(name: str) -> bool:
        is_beside = has_scanner or any(name.startswith(stem) for stem in stems - {Path(name).stem})
        return (
            is_beside
            and Path(name).suffix.lower() not in SCANNER_SUFFIXES
            and is_named_as_a_label(name)
        )

    return [not (is_hidden(name) or is_label(name)) for name in names]


def too_many_files() -> str:
    message = _("At most %(most)d files can wait at once, so none of these was taken: add fewer.")
    return message % {"most": MAX_MISSING}


def _check_count(files: int) -> None:
    if files > MAX_MISSING:
        raise CallError(too_many_files())
