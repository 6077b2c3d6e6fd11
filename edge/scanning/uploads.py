"""Scanning files that arrive one at a time, each under the source that it was chosen as.

A scan takes any frame as the replacement of an unreadable one with the same source. So a file gets
a missing one's source only if its content shows it to be that file, or if a person says that it
replaces it and it is screened as a field that the slide lacked.
"""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from edge.base.errors import ImageError
from edge.base.faults import FrameFault
from edge.base.i18n import _
from edge.base.names import storable
from edge.base.records import Frame
from edge.imaging.decoding import read_image
from edge.imaging.folders import SUFFIXES
from edge.imaging.formats.scanners import SCANNER_SUFFIXES
from edge.imaging.formats.videos import VIDEO_SUFFIXES
from edge.imaging.pixels import Pixels
from edge.rules.chosen_files import ChosenFile, FileList, FileState, ListedFile
from edge.rules.ledger import MIN_COVERED_SHARE
from edge.scanning.preparer import pixel_digest
from edge.scanning.scan import Scan
from edge.scanning.steps import PlacedFrame, PreparedFrame
from edge.screening.screener import Screener
from edge.store.slide_record import FrameRecord
from edge.store.store import Store

MAX_NAME_LENGTH = 255
# A browser must list hundreds of files at once, and on plain HTTP it has no hash function. So files
# are told apart by a CRC of so many samples, as `static/checksum.js` takes them. Only their pixels
# decide that a picture need not be screened.
SAMPLES, SAMPLE_BYTES = 8, 8192


@dataclass(frozen=True)
class Upload:
    """`name` is the sender's for the file. `replaces` is the source of one that is missing."""

    name: str
    replaces: str | None = None


def file_name(name: str) -> str:
    return storable(PureWindowsPath(name).name)[:MAX_NAME_LENGTH] or "image"


def spooled_name(name: str) -> str:
    """The sender's name for a file is never a path here. Only a suffix that we know is kept."""
    suffix = Path(file_name(name)).suffix.lower()
    return "upload" + suffix * (suffix in SUFFIXES)


def chosen_file(path: Path, name: str | None = None) -> ChosenFile:
    """As a browser would list it."""
    size = path.stat().st_size
    return ChosenFile(file_name(path.name if name is None else name), size, _crc(path, size))


def _crc(path: Path, size: int) -> int:
    """Of the file's first `size` bytes."""
    with path.open("rb") as file:
        if size <= SAMPLES * SAMPLE_BYTES:
            return zlib.crc32(file.read(size))
        crc = 0
        for at in range(SAMPLES):
            file.seek((size - SAMPLE_BYTES) * at // (SAMPLES - 1))
            crc = zlib.crc32(file.read(SAMPLE_BYTES), crc)
        return crc


def holds_many_fields(files: FileList, source: str) -> bool:
    """Whether it is a whole slide or a video, for which no one picture can stand."""
    names = [each.file.name for each in files.listed if each.source == source] or [source]
    suffixes = {Path(name).suffix.lower() for name in names}
    return bool(suffixes & (SCANNER_SUFFIXES | VIDEO_SUFFIXES)) or files.has_parts(source)


def bad_copy_of(files: FileList, file: ChosenFile, path: Path) -> str | None:
    """The source of a missing file of this name that was cut short, or could not be opened."""
    missing = set(files.missing)
    for listed in files.listed:
        if listed.source in missing and (old := listed.file).name == file.name:
            # A shorter piece may be only a header, which all of a camera's pictures share.
            cut = SAMPLE_BYTES <= old.size < file.size and old.crc == _crc(path, old.size)
            if cut or (old.crc is None and old.size == file.size):
                return listed.source
    return None


class ArrivedFile:
    """One upload, within its slide's `Scan`."""

    def __init__(self, store: Store, scan: Scan, upload: Upload, path: Path) -> None:
        self._store, self._scan, self._path = store, scan, path
        self._file = chosen_file(path, upload.name)
        self._files = store.chosen_files.file_list(scan.slide_id)
        self._replaces = upload.replaces if upload.replaces in self._files.missing else None

    def add(self, screener: Screener) -> Frame:
        """Sending a file again stores nothing, and gives its frame as that now stands."""
        scan, copies = self._scan, self._files.copies_of(self._file)
        try:
            pixels = read_image(self._path, scan.setup.um_per_px, self._file.name)
            prepared, at = scan.prepare(self._file.name, pixels), self._place_of(pixels, copies)
            if at is not None and not scan.counts_now(self._as_it_stands(at), prepared):
                return self._sent_again(at, screener)
        except ImageError as error:
            return self._add_unreadable(str(error))
        record = scan.judge(placed := scan.place(prepared), screener)
        own = next((s for s in copies if self._files.states[s] is not FileState.READ), None)
        at, bad_copy = len(scan.progress.frames), bad_copy_of(self._files, self._file, self._path)
        with self._store.transaction():
            if bad_copy:
                source = self._list(ListedFile(bad_copy, self._file))
            elif own:
                source = own
            elif self._replaces and self._is_missing_field(placed, record):
                source = self._list(ListedFile(self._replaces, self._file))
            elif self._replaces and record.field is None:
                return record.frame  # It shows nothing that is worth keeping.
            else:
                source = self._list(self._files.add(self._file, self._replaces))
            scan.commit(replace(record, frame=replace(record.frame, source=source)))
            if own and own != source:
                self._stop_awaiting(own, record, screener)
        return self._as_it_stands(at)

    def _add_unreadable(self, why: str) -> Frame:
        """Damaged files can be alike and still be two fields, so here the name must match too."""
        files, scan = self._files, self._scan
        known = {files.states[e.source]: e.source for e in files.listed if e.file == self._file}
        if source := known.get(FileState.AWAITED) or known.get(FileState.UNREAD):
            frame, places = (
                Frame.set_aside(source, FrameFault.UNREADABLE, why),
                files.places(source),
            )
            said_before = places and self._as_it_stands(places[-1]) == frame
            return frame if said_before else scan.add_unreadable(source, why)
        if self._replaces:
            return Frame.set_aside(self._file.name, FrameFault.UNREADABLE, why)
        if source := known.get(FileState.DISMISSED):
            return self._as_it_stands(files.unreadable_places(source)[-1])
        if source := known.get(FileState.READ):
            detail = _("This copy is damaged, but a good one has been added.")
            return Frame.set_aside(source, FrameFault.ALREADY_SEEN, detail)
        return scan.add_unreadable(self._list(files.add(self._file)), why)

    def _place_of(self, pixels: Pixels, sources: list[str]) -> int | None:
        """Of the first frame of these sources that has the very same pixels."""
        progress = self._scan.progress
        places = [at for source in sources for at in self._files.places(source)]
        stored = {progress.frames[progress.frame_ids[at]].digest: at for at in sorted(places)[::-1]}
        return stored.get(pixel_digest(pixels)) if any(stored) else None

    def _sent_again(self, at: int, screener: Screener) -> Frame:
        """Under a new name it is stored as a duplicate, as it would be from a folder."""
        frame, file = self._as_it_stands(at), self._file
        if frame.gap or frame.withdrawn or any(each.file == file for each in self._files.listed):
            return frame
        if self._replaces:
            return Frame.set_aside(file.name, FrameFault.ALREADY_SEEN)
        progress = self._scan.progress
        digest = progress.frames[progress.frame_ids[at]].digest
        with self._store.transaction():
            return self._add_duplicate(self._list(self._files.add(file)), digest, screener)

    def _add_duplicate(self, source: str, digest: bytes | None, screener: Screener) -> Frame:
        seen = PreparedFrame(source, digest, FrameFault.ALREADY_SEEN)
        return self._scan.add_prepared(seen, screener)

    def _stop_awaiting(self, source: str, record: FrameRecord, screener: Screener) -> None:
        """For a file that was chosen as a further one, and has taken the place of its bad copy."""
        if self._files.places(source):
            self._add_duplicate(source, record.digest, screener)
        else:
            self._store.chosen_files.remove(self._scan.slide_id, source)

    def _is_missing_field(self, placed: PlacedFrame, record: FrameRecord) -> bool:
        """Whether it was screened without doubt, and is no retake of another file's field."""
        if record.frame.fault or placed.placement is None or placed.placement.is_duplicate:
            return False
        if self._replaces and holds_many_fields(self._files, self._replaces):
            return False
        tries = {e.source for e in self._files.listed if e.offered_for == self._replaces}
        return all(
            cover.box.area < MIN_COVERED_SHARE or self._files.arrivals[cover.gap].source in tries
            for cover in (record.effect.covers if record.effect else ())
        )

    def _list(self, listed: ListedFile) -> str:
        self._store.chosen_files.add(self._scan.slide_id, [listed])
        return listed.source

    def _as_it_stands(self, at: int) -> Frame:
        progress = self._scan.progress
        frame, state = self._scan.stored_frame(progress.frame_ids[at]), progress.ledger.state(at)
        return replace(frame, gap=state.open_gap, withdrawn=state.withdrawn)
