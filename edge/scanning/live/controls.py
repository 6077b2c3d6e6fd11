"""What a person sees of a live scan, and what they have asked of it. Any thread may use it."""

import threading
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from edge.base.records import Slide
from edge.imaging.pixels import Pixels
from edge.scanning import advice


class Hold(Enum):
    """Why nothing is captured. Each value is the advice for it."""

    PAUSED = advice.PAUSED
    UNIDENTIFIED = advice.WHICH_SLIDE
    """Until the slide's barcode is given, or one of its fields is in view."""
    OTHER_SLIDE = advice.OTHER_SLIDE
    """Until the slide's barcode is given. Its latest fields may be the other slide's."""


@dataclass(frozen=True, eq=False)
class SweepView:
    """All that a screen shows of a sweep.

    So many fields are `waiting` to be screened. `focus` runs from 0 to 1, as does the share of its
    rows that a motorised scan has `done`. `urgent` advice is of ground that is about to be lost.
    """

    slide: Slide
    fields: int
    guidance: str
    advice: str = advice.STARTING
    urgent: bool = False
    hold: Hold | None = None
    other_barcode: str | None = None
    preview: Pixels | None = None
    focus: float = 0.0
    in_focus: bool = False
    waiting: int = 0
    motorised: bool = False
    done: float | None = None

    @property
    def paused(self) -> bool:
        return self.hold is not None


class Controls:
    """Once `ended` is set, nothing more is captured."""

    def __init__(self, view: SweepView) -> None:
        self.view, self.ended = view, threading.Event()
        self._lock = threading.Lock()

    def show(self, **changes: Any) -> None:
        with self._lock:
            self.view = replace(self.view, **changes)

    def advise(self, words: str, urgent: bool = False, instead_of: str | None = None) -> None:
        with self._lock:
            if instead_of in (None, self.view.advice):
                self.view = replace(self.view, advice=words, urgent=urgent)

    def change_hold(self, old: tuple[Hold | None, ...], new: Hold | None) -> None:
        with self._lock:
            if self.view.hold in old:
                self.view = replace(self.view, hold=new)
