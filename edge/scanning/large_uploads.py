"""An uploaded file that holds many fields: its source, and what it replaces."""

from collections.abc import Sequence
from pathlib import Path

from edge.base.records import Frame, Status
from edge.rules.chosen_files import FileState, ListedFile
from edge.scanning.finite import FiniteScan
from edge.scanning.large_files import OnProgress, end_of, scan_large_file
from edge.scanning.scan import Scan
from edge.scanning.uploads import Upload, bad_copy_of, chosen_file
from edge.screening.screener import Screener


def add_large_file(
    scan: Scan, upload: Upload, path: Path, screeners: Sequence[Screener], on_progress: OnProgress
) -> Frame:
    """A missing file of another name is replaced only if this one adds a field to the slide."""
    chosen, file = scan.store.chosen_files, chosen_file(path, upload.name)
    with scan.store.transaction():
        files = chosen.file_list(scan.slide_id)
        replaces = upload.replaces if upload.replaces in files.missing else None
        names = {each.source: each.file.name for each in files.listed}
        own = next((each.source for each in files.listed if each.file == file), None)
        is_mended = replaces and names.get(replaces, Path(replaces).name) == file.name
        # A good copy goes on where the bad one ended, and so needs its source.
        bad = replaces if is_mended else bad_copy_of(files, file, path)
        if bad and bad != own and (own is None or not files.places(own)):
            if own and files.states[own] is FileState.AWAITED:
                chosen.remove(scan.slide_id, own)
            chosen.add(scan.slide_id, [ListedFile(own := bad, file)])
        elif own is None:
            chosen.add(scan.slide_id, [listed := files.add(file, replaces)])
            own = listed.source
    finite, before = FiniteScan(scan, screeners), scan.progress.tally.fields
    last = scan_large_file(finite, path, own, on_progress)
    is_read = last.status is not Status.UNREADABLE
    if replaces and replaces != own and is_read and scan.progress.tally.fields > before:
        finite.add(end_of(replaces))
    return last
