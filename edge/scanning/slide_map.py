"""A slide's map with the nuclei that each field showed, so that no cell counts twice."""

from collections.abc import Callable

import numpy as np

from edge.imaging.registration.footprint import SIGHTING, Footprint
from edge.imaging.registration.move import Move, as_places
from edge.imaging.registration.nearest import nearest
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.registration.texture import texture_scale
from edge.scanning.field_map import FieldMap, Placement

# About the radius of an intermediate cell's nucleus.
SAME_NUCLEUS_UM = 4.5

Outdated = Callable[[int, np.ndarray], np.ndarray]
"""Which of a field's sightings, given as places in the new frame's texture, are to be ignored."""


class SlideMap(FieldMap):
    def __init__(self, um_per_px: float, fetch: Callable[[int], Footprint]) -> None:
        super().__init__(um_per_px, fetch)
        self._sightings: list[np.ndarray] = []

    def add(self, footprint: Footprint, position: FieldPosition, withdrawn: bool = False) -> None:
        super().add(footprint, position, withdrawn)
        self._sightings.append(np.frombuffer(footprint.sightings, SIGHTING))

    def forget(self, field: int, nuclei: np.ndarray, only_in: int | None = None) -> None:
        """These of a field's nuclei, (n, 2) in its pixels, no longer make a repeat.

        That is so in it and in all its neighbours, or `only_in` one of them.
        """
        scale = texture_scale(self._um_per_px)
        places = as_places(nuclei) * self._um_per_px / scale
        moves = {field: Move(0), **self._fields[field].neighbours}
        for other in moves if only_in is None else [only_in]:
            seen, move = self._sightings[other], moves[other]
            _, apart = nearest(seen["at"], move.turn * places + move.shift)
            self._sightings[other] = seen[apart * scale > SAME_NUCLEUS_UM]

    def recognise(
        self, placement: Placement, nuclei: np.ndarray, outdated: Outdated | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which nuclei, (n, 2) in the frame's pixels, were found before, and their `SIGHTING`s.

        Lying in an overlap does not make a repeat: a nucleus that was missed there counts now.
        """
        scale = texture_scale(self._um_per_px)
        repeats, sightings = np.zeros(len(nuclei), bool), np.zeros(len(nuclei), SIGHTING)
        sightings["at"] = as_places(nuclei) * self._um_per_px / scale
        for field, move in placement.moves.items():
            earlier = self._sightings[field]
            if outdated:
                earlier = earlier[~outdated(field, (earlier["at"] - move.shift) / move.turn)]
            if not (len(earlier) and len(nuclei)):
                continue
            there = move.turn * sightings["at"] + move.shift
            partners, apart = nearest(there, earlier["at"])
            mutual = nearest(earlier["at"], there)[0][partners] == np.arange(len(nuclei))
            same = mutual & (apart * scale <= SAME_NUCLEUS_UM)
            repeats |= same
            for name in ("whole", "tally_bits"):
                sightings[name][same] |= earlier[name][partners[same]]
        return repeats, sightings
