"""An uploaded file that holds many fields: its source, and what it replaces."""

from collections.abc import Sequence
from pathlib import Path

from edge.base.faults import FrameFault
from edge.base.records import Frame, Status
from edge.rules.chosen_files import ListedFile
from edge.scanning.finite import FiniteScan, OtherFileError
from edge.scanning.large_files import OnProgress, end_of, scan_large_file
from edge.scanning.scan import Scan
from edge.scanning.uploads import Upload, bad_copy_of, chosen_file
from edge.screening.screener import Screener


def add_large_file(
    scan: Scan, upload: Upload, path: Path, screeners: Sequence[Screener], on_progress: OnProgress
) -> Frame:
    """A missing file that was partly read is replaced only by one that begins just as it did.

    Any other is replaced if this one adds a field to the slide.
    """
    chosen, file = scan.store.chosen_files, chosen_file(path, upload.name)
    files, finite = chosen.file_list(scan.slide_id), FiniteScan(scan, screeners)
    own = next((each.source for each in files.listed if each.file == file), None)
    replaces = upload.replaces if upload.replaces in files.missing else None
    namesakes = [each.source for each in files.listed if each.file.name == file.name]
    begun = [s for s in (replaces, *namesakes) if s in files.missing and files.has_parts(s or "")]
    if begun and (source := begun[0]) and not (own and files.has_parts(own)):
        try:
            last = scan_large_file(finite, path, source, on_progress, on_trial=True)
        except OtherFileError as error:
            if source == replaces:
                return Frame.set_aside(file.name, FrameFault.UNREADABLE, str(error))
        else:
            with scan.store.transaction():
                if own and own != source and not files.places(own):
                    chosen.remove(scan.slide_id, own)
                chosen.add(scan.slide_id, [ListedFile(source, file)] * (own != source))
            return last
    replaces = replaces or bad_copy_of(files, file, path)
    if own is None:
        chosen.add(scan.slide_id, [listed := files.add(file, replaces)])
        own = listed.source
    before, last = scan.progress.tally.fields, scan_large_file(finite, path, own, on_progress)
    is_new = last.status is not Status.UNREADABLE and scan.progress.tally.fields > before
    if replaces and replaces != own and is_new and not files.has_parts(replaces):
        finite.add(end_of(replaces))
    return last
