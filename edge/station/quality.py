"""The laboratory's quality."""

from edge.station.review import Review
from edge.store.store import Store


class Quality:
    def __init__(self, store: Store, review: Review) -> None:
        self._store, self._review = store, review
