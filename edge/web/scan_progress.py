"""What a scan has found so far. Only the frames that were stored since the last look are read."""

from dataclasses import dataclass

from edge.base.recent import Recent
from edge.base.records import Status
from edge.station.review import Review
from edge.store.records import StoredCell, StoredField, StoredFrame, StoredSlide

CELLS_SHOWN = 6
GAPS_SHOWN = 24
# The last picture is looked for among so many of the latest frames at a time.
FRAMES_READ = 8
# A frame costs about ten times as much to read whole as to rank. So a slide is ranked afresh if
# more than so many of its frames are new, and more than this share.
MAX_NEW_FRAMES, MAX_NEW_SHARE = 20, 0.1
# The slide on the stage, and a few that are being uploaded or still screened.
SLIDES_KEPT = 4


@dataclass(frozen=True)
class Progress:
    """`last` is the latest field or open gap. The latest `gaps` and worst `cells` come first."""

    stored: StoredSlide
    last: StoredFrame | None
    field: StoredField | None
    gaps: list[StoredFrame]
    cells: list[StoredCell]
    sharing: list[StoredSlide]


def version_of(stored: StoredSlide) -> str:
    """Changes with every frame and every correction."""
    return f"{stored.frame_count}-{len(stored.history.corrections)}"


class ScanProgress:
    """Any thread may use it. It reads the store, so it has only what would survive a power cut."""

    def __init__(self, review: Review) -> None:
        self._review, self._known = review, Recent[Progress](SLIDES_KEPT)

    def of(self, stored: StoredSlide) -> Progress:
        """Within the snapshot in which the slide was read."""
        review, key = self._review, (stored.id, stored.uid, stored.history.corrections)
        before, most = self._known.get(key), max(MAX_NEW_FRAMES, MAX_NEW_SHARE * stored.frame_count)
        if before and 0 <= stored.frame_count - before.stored.frame_count <= most:
            new = review.stored_frames(stored.id, before.stored.frame_count)
            last = _last_picture(new) or before.last
            gaps, cells = self._gaps(stored, before, new), self._cells(before, new)
        else:
            last, gaps, cells = self._find_last(stored), None, None
        if gaps is None:
            gaps = review.gaps(stored.id)[::-1][:GAPS_SHOWN]
        if cells is None:
            cells = review.cells(review.ranking(stored.id)[:CELLS_SHOWN])
        field = review.field(last.id) if last else None
        sharing = review.sharing_pictures(stored.id)
        return self._known.put(key, Progress(stored, last, field, gaps, cells, sharing))

    def _gaps(
        self, stored: StoredSlide, before: Progress, new: list[StoredFrame]
    ) -> list[StoredFrame] | None:
        """None if one that was not shown must take the place of one that has closed."""
        shown = [gap.id for gap in before.gaps]
        older = self._review.frames_numbered(stored.id, shown) if shown else []
        gaps = [each for each in (*new[::-1], *older) if each.state.open_gap][:GAPS_SHOWN]
        return gaps if len(gaps) == min(GAPS_SHOWN, stored.slide.gap_count) else None

    def _cells(self, before: Progress, new: list[StoredFrame]) -> list[StoredCell] | None:
        """None if a retake has replaced one of those that were shown."""
        cells = self._review.cells(cell.id for cell in before.cells)
        if any(cell.dropped for cell in cells):
            return None
        for frame in (each for each in new if each.frame.status is Status.SCREENED):
            cells += [cell for cell in self._review.field(frame.id).cells if not cell.dropped]
        return sorted(cells, key=lambda each: each.cell.abnormality, reverse=True)[:CELLS_SHOWN]

    def _find_last(self, stored: StoredSlide) -> StoredFrame | None:
        for end in range(stored.frame_count, 0, -FRAMES_READ):
            start = max(0, end - FRAMES_READ)
            if last := _last_picture(self._review.stored_frames(stored.id, start, end - start)):
                return last
        return None


def _last_picture(frames: list[StoredFrame]) -> StoredFrame | None:
    for each in reversed(frames):
        screened = each.frame.status is Status.SCREENED and not each.state.withdrawn
        if screened or each.state.open_gap:
            return each
    return None
