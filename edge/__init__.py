"""An offline screening aid for Pap smears. It ranks; a person decides.

`Screener` screens one picture and stores nothing. `Station` scans, lists, reviews and exports the
slides of a data folder. The names here are the whole library: docs/library.md has examples.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge.base.errors import CallError, EdgeError, ImageError
    from edge.base.faults import FrameFault, Oddity
    from edge.base.records import Cell, Frame, Origin, Outcome, Slide, Specimen, Status
    from edge.capture.practice import PracticeRig
    from edge.capture.source import SourceField
    from edge.rules.bethesda import Adequacy, Finding, GlandularOrigin, Result, Statement
    from edge.rules.programme_key import ProgrammeKey, typed_key
    from edge.screening.screener import Screener
    from edge.station.correcting import Grounds
    from edge.station.station import Station

__all__ = [
    "Adequacy",
    "CallError",
    "Cell",
    "EdgeError",
    "Finding",
    "Frame",
    "FrameFault",
    "GlandularOrigin",
    "Grounds",
    "ImageError",
    "Oddity",
    "Origin",
    "Outcome",
    "PracticeRig",
    "ProgrammeKey",
    "Result",
    "Screener",
    "Slide",
    "SourceField",
    "Specimen",
    "Statement",
    "Station",
    "Status",
    "typed_key",
]  # fmt: skip

_HOMES = (
    "base.errors", "base.faults", "base.records", "rules.bethesda", "capture.source",
    "screening.screener", "capture.practice", "station.correcting", "station.station",
    "rules.programme_key",
)  # fmt: skip

if not TYPE_CHECKING:
    # On first use, because `edge-screen` has settings to make before NumPy is loaded.
    def __getattr__(name):
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"edge.{home}"), name, None):
                return found
        raise AttributeError(f"module 'edge' has no attribute {name!r}")

    def __dir__():
        return __all__
