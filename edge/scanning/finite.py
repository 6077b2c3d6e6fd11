"""Scanning a finite source: every field is accounted for, in order, and none is stored twice."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from edge.base.errors import ImageError
from edge.base.records import Frame
from edge.capture.source import SourceField
from edge.rules.chosen_files import file_of
from edge.scanning.preparer import unreadable
from edge.scanning.scan import Scan
from edge.scanning.steps import Findings, PreparedFrame
from edge.scanning.workers import worked_ahead
from edge.screening.screener import Screener

OnFrame = Callable[[Frame], None]


class OtherFileError(ImageError):
    """A file does not begin with the parts that are stored under its source."""

    def __init__(self, source: str) -> None:
        super().__init__(
            f"{source} differs from the file with which this slide was begun: use a copy of that"
            " one, or scan this under a new ID."
        )


def scan_fields(
    scan: Scan,
    source: Iterable[SourceField],
    screeners: Sequence[Screener],
    on_frame: OnFrame | None = None,
) -> None:
    FiniteScan(scan, screeners, on_frame).add_fields(source)


class FiniteScan:
    """`on_frame` gets each frame once it is durable. Several screeners make as many workers.

    Each frame that was stored before the scan was resumed stands for one field, and is given again.
    """

    def __init__(
        self, scan: Scan, screeners: Sequence[Screener], on_frame: OnFrame | None = None
    ) -> None:
        self.scan, self.screeners, self._on_frame = scan, screeners, on_frame
        self._earlier: dict[str, dict[bytes | None, deque[int]]] = {}
        for frame_id, key in scan.progress.frames.items():
            self._earlier.setdefault(key.source, defaultdict(deque))[key.digest].append(frame_id)

    def add_fields(self, fields: Iterable[SourceField], of_file: str | None = None) -> None:
        """If they are the parts `of_file`, the first that cannot be read raises ImageError.

        Those of its parts that are stored must come first, or it raises OtherFileError.
        """
        stored = deque(name for name in self._earlier if file_of(name) == of_file)
        with closing(worked_ahead(fields, self.screeners, self._prepare)) as worked:
            for prepared, findings in worked:
                if of_file:
                    self._check_part(prepared, of_file, stored.popleft() if stored else None)
                self._report(self._stored(prepared, findings))
                del prepared, findings  # Or these pixels would be held while the next are read.
        if of_file and stored:
            raise OtherFileError(of_file)

    def add(self, prepared: PreparedFrame) -> Frame:
        self._report(frame := self._stored(prepared))
        return frame

    def _report(self, frame: Frame) -> None:
        if self._on_frame:
            self._on_frame(frame)

    def _prepare(
        self, field: SourceField, screener: Screener
    ) -> tuple[PreparedFrame, Findings | None]:
        try:
            prepared = self.scan.preparer.prepare_field(field)
        except ImageError as error:
            return unreadable(field.name, str(error)), None
        is_worker = len(self.screeners) > 1
        return prepared, self.scan.examine_ahead(prepared, screener) if is_worker else None

    def _check_part(self, prepared: PreparedFrame, file: str, stored: str | None) -> None:
        if prepared.digest is None:
            raise ImageError((prepared.detail or "").replace(prepared.source, file))
        if stored and (prepared.source != stored or prepared.digest not in self._earlier[stored]):
            raise OtherFileError(file)

    def _stored(self, prepared: PreparedFrame, findings: Findings | None = None) -> Frame:
        scan = self.scan
        return self._taken(prepared) or scan.add_prepared(prepared, self.screeners[0], findings)

    def _taken(self, prepared: PreparedFrame) -> Frame | None:
        # A file that has failed since, or can now be read, needs a new frame to say so.
        if (prepared.digest is None) != (prepared.source in self.scan.progress.tally.unreadable):
            return None
        ids = self._earlier.get(prepared.source, {}).get(prepared.digest)
        stored = self.scan.stored_frame(ids.popleft()) if ids else None
        return None if stored and self.scan.counts_now(stored, prepared) else stored
