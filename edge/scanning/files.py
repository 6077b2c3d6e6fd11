"""Scanning files as one slide, and telling whether a stored slide was made from them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from edge.base.errors import ImageError
from edge.base.names import storable
from edge.base.records import Status
from edge.capture.files import FileSource, SourceFile
from edge.capture.source import FiniteSource, SourceField
from edge.capture.tiles import is_one_field
from edge.rules.chosen_files import ChosenFile, FileState, ListedFile, file_of
from edge.scanning.finite import FiniteScan
from edge.scanning.large_files import OnProgress, scan_large_file
from edge.scanning.preparer import pixel_digest
from edge.scanning.scan import Scan
from edge.scanning.uploads import chosen_file
from edge.store.store import Store


def scan_source(finite: FiniteScan, source: FiniteSource, on_progress: OnProgress) -> None:
    if not isinstance(source, FileSource):
        finite.add_fields(_counted(source, 0, len(source), on_progress))
        return
    um_per_px, files, done = finite.scan.setup.um_per_px, source.files, 0
    # Listed first, so that a slide that is finished meanwhile knows what it lacks.
    large = {f: _listed(finite.scan, f) for f in files if not is_one_field(f.header, um_per_px)}

    def within_file(share: float) -> None:
        on_progress((done + share) / len(files))

    for is_large, group in groupby(files, large.__contains__):
        if is_large:
            for file in group:
                scan_large_file(finite, Path(file.path), large[file], within_file)
                done += 1
        else:
            fields = [file.as_field(um_per_px) for file in group]
            finite.add_fields(_counted(fields, done, len(files), on_progress))
            done += len(fields)


def _counted(
    fields: FiniteSource | Sequence[SourceField], before: int, of: int, on_progress: OnProgress
) -> Iterator[SourceField]:
    for done, field in enumerate(fields, before):
        on_progress(done / of)
        yield field


def _as_chosen(file: SourceFile) -> ChosenFile:
    try:
        return chosen_file(Path(file.path))
    except OSError:  # It has gone since its header was read, and will be found unreadable.
        return ChosenFile(Path(file.path).name, 0, None)


def _listed(scan: Scan, file: SourceFile) -> str:
    """Its source. That stays the same when the file is given by another path."""
    files, chosen = scan.store.chosen_files.file_list(scan.slide_id), _as_chosen(file)
    if known := next((each.source for each in files.listed if each.file == chosen), None):
        return known
    name = storable(file.name)
    is_another = files.states.get(name) is FileState.READ
    listed = files.add(chosen) if is_another else ListedFile(name, chosen)
    scan.store.chosen_files.add(scan.slide_id, [listed])
    return listed.source


def is_made_from(store: Store, slide_id: int, source: FiniteSource, wholly: bool = False) -> bool:
    """Whether a slide's frames are among these fields, so that it is the same slide.

    If it is `wholly` made from them, it lacks none of them either.
    """
    keys, listed = store.frames.keys(slide_id).values(), store.chosen_files.listed(slide_id)
    files = source.files if isinstance(source, FileSource) else ()
    names = {each.file.name for each in listed}
    given = {_as_chosen(file): file.name for file in files if Path(file.path).name in names}
    same = {each.source: storable(given[each.file]) for each in listed if each.file in given}
    if len(files) == 1 and not same:
        # A good copy of a damaged file. Reading it shows whether it begins as that one did.
        name, chosen = storable(files[0].name), store.chosen_files.file_list(slide_id)
        if not wholly and chosen.states.get(name) is FileState.UNREAD and chosen.has_parts(name):
            same = {name: name}
    others = [key for key in keys if key.source not in same and file_of(key.source) not in same]
    screened = [key for key in others if key.status is Status.SCREENED]
    if not (screened or len(others) < len(keys)):
        return False
    named = {storable(field.name): field for field in source}
    sources = {key.source for key in others}
    if sources - named.keys() or (wholly and named.keys() - sources - {*same.values()}):
        return False
    try:
        # Cameras use their file names again, so the pictures themselves have to match.
        ends = screened[:1] + screened[-1:]
        return all(pixel_digest(named[key.source].read()) == key.digest for key in ends)
    except ImageError:
        return False
