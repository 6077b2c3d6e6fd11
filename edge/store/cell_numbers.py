"""Between this store's numbers for a slide's cells, and those that are the same in every store."""

from dataclasses import replace
from functools import cached_property

from edge.rules.marks import CellKey, Spot
from edge.store.frames import Frames


class CellNumbers:
    """Use it within one of the store's snapshots. A cell that the slide lacks is a LookupError."""

    def __init__(self, frames: Frames, slide_id: int) -> None:
        self._frames, self._slide_id = frames, slide_id

    @cached_property
    def _cell_ids(self) -> list[int]:
        return self._frames.cells_as_found(self._slide_id)

    @cached_property
    def _frame_ids(self) -> dict[int, int]:
        return dict(enumerate(self._frames.ids(self._slide_id)))

    @cached_property
    def _cell_places(self) -> dict[int, int]:
        return {cell_id: at for at, cell_id in enumerate(self._cell_ids)}

    def local(self, cell: CellKey) -> CellKey:
        if isinstance(cell, Spot):
            return replace(cell, frame=self._frame_ids[cell.frame])
        if cell < 0:
            raise IndexError(cell)
        return self._cell_ids[cell]

    def shared(self, cell: CellKey) -> CellKey:
        if isinstance(cell, Spot):
            return replace(cell, frame=[*self._frame_ids.values()].index(cell.frame))
        return self._cell_places[cell]
