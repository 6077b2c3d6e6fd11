"""Reading many slides for their figures."""

from collections.abc import Iterable

from edge.base.errors import DamageError
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summary_of


def sound_slides(
    store: Store, slide_ids: Iterable[int]
) -> tuple[list[SlideSummary], tuple[str, ...]]:
    """With the IDs of those that are damaged, and so count in no figure."""
    summaries, damaged = [], []
    for slide_id in slide_ids:
        try:
            summaries.append(summary_of(store, slide_id))
        except DamageError:
            damaged.append(store.slides.name_of(slide_id))
    return summaries, tuple(damaged)
