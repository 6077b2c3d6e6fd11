"""A slide's cells and gaps, as a reviewer goes through them."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from edge.rules.gallery import ROW_LENGTH, Suspicion, Tile, first_screen
from edge.store.records import StoredSlide
from edge.store.store import Store

GAPS_ON_A_SCREEN = 24


@dataclass(frozen=True)
class Screen:
    """One that must be shown before NILM is signed without the glass.

    It is the first screen, or a `gap_page`. Its `token` changes with what it holds.
    """

    token: str
    gap_page: int | None = None


class Gallery:
    """As the slide stood when this was made. Use it within one of the store's snapshots."""

    def __init__(self, store: Store, slide: StoredSlide) -> None:
        self._store, self._slide = store, slide

    @cached_property
    def kinds(self) -> dict[Suspicion, list[Tile]]:
        return self._store.galleries.tiles(self._slide)

    @cached_property
    def first_screen(self) -> list[Tile]:
        return first_screen(self.kinds)

    @cached_property
    def gaps(self) -> list[int]:
        """The open ones, by their frames' numbers. The first screen has one row of them."""
        return self._store.frames.open_gaps(self._slide.id)

    def tile_of(self, cell: object) -> Tile | None:
        return next((t for tiles in self.kinds.values() for t in tiles if cell in t.cells), None)

    def screens(self) -> list[Screen]:
        leads = [tile.cells[0] for tile in self.first_screen]
        screens = [Screen(self._token(leads, self.gaps[:ROW_LENGTH]))]
        if len(self.gaps) > ROW_LENGTH:
            for page, start in enumerate(range(0, len(self.gaps), GAPS_ON_A_SCREEN)):
                screens.append(Screen(self._token(self.gaps[start:][:GAPS_ON_A_SCREEN]), page))
        return screens

    def still_to_see(self, shown: Collection[str]) -> list[Screen]:
        return [screen for screen in self.screens() if screen.token not in shown]

    def _token(self, *content: list[int]) -> str:
        return hashlib.sha256(ascii((self._slide.uid, content)).encode()).hexdigest()[:12]
