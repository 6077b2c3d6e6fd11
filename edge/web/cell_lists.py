"""The list of cells that a reviewer is going through. The address carries it from page to page."""

from dataclasses import dataclass, replace
from typing import Any, Self

from flask import abort, request, url_for
from werkzeug.routing import BaseConverter

from edge.rules.gallery import SCREEN_LENGTH, Suspicion, Tile
from edge.rules.marks import CellKey, Spot
from edge.station.gallery import Gallery
from edge.web.context import ROW_NUMBER, whole_number
from edge.web.steps import page_holding

MARKED, FIELD, SIGNING = "marked", "field", "signing"


class CellConverter(BaseConverter):
    """`12` is a cell that was found, and `3-640-200` a point of field 3."""

    regex = f"{ROW_NUMBER}(?:-{ROW_NUMBER}-{ROW_NUMBER})?"

    def to_python(self, value: str) -> CellKey:
        return Spot(*map(int, value.split("-"))) if "-" in value else int(value)

    def to_url(self, value: CellKey) -> str:
        return f"{value.frame}-{value.x}-{value.y}" if isinstance(value, Spot) else str(value)


@dataclass(frozen=True)
class CellList:
    """`show` is a kind of cell, or None for the first screen. Within it a `cluster` may be open.

    It can also be the marked cells, or say that a cell was opened from its field or from signing.
    """

    show: str | None = None
    cluster: int | None = None

    @classmethod
    def of_request(cls) -> Self:
        show, cluster = request.args.get("show"), request.args.get("cluster")
        if show not in (None, *Suspicion, MARKED, FIELD, SIGNING):
            abort(404)
        return cls(show, None if cluster is None else whole_number(cluster))

    @property
    def outer(self) -> Self:
        return replace(self, cluster=None)

    def tiles(self, gallery: Gallery) -> list[Tile]:
        if self.show is None:
            return gallery.first_screen
        return gallery.kinds.get(Suspicion(self.show), []) if self.show in [*Suspicion] else []

    def cells(self, gallery: Gallery, marks: dict[CellKey, str]) -> list[CellKey]:
        if self.cluster is not None:
            tile = gallery.tile_of(self.cluster)
            return [*tile.cells] if tile else []
        return [*marks] if self.show == MARKED else [t.cells[0] for t in self.tiles(gallery)]

    def url(self, endpoint: str, **values: Any) -> str:
        return url_for(endpoint, **{**vars(self), **values})

    def page_url(self, slide_id: int, order: list[CellKey], cell: CellKey | None) -> str:
        """Of the page of the gallery that holds the cell."""
        page = page_holding(order, cell, SCREEN_LENGTH)
        return self.url("review.cells", slide_id=slide_id, page=page or None)
