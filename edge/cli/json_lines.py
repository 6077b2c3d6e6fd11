"""Results as JSON Lines, for scripts. Each line is flushed as it is printed."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from edge.base.records import Frame, Slide, Verdict

if TYPE_CHECKING:
    from edge.station.rescreening import SideBySide


def _print(kind: str, content: dict[str, object]) -> None:
    click.echo(json.dumps({"type": kind, **content}, allow_nan=False, default=vars))


def print_frame(frame: Frame) -> None:
    cells = [{"x": cell.x, "y": cell.y} | vars(cell) for cell in frame.cells]
    heading: dict[str, object] = {"source": frame.source, "status": frame.status}
    heading |= {"gap": frame.gap, "replaced": frame.replaced, "withdrawn": frame.withdrawn}
    _print("frame", {**heading, "fault": frame.fault, "reason": frame.reason, "cells": cells})


def print_slide(slide: Slide) -> None:
    fields = asdict(slide) | {"unfamiliar_reason": slide.unfamiliar_reason}
    _print("slide", {"slide": fields.pop("barcode"), **fields, "gap_count": slide.gap_count})


def print_rescreen(result: "SideBySide") -> None:
    compared = ("bundle", "outcome", "score", "cell_count", "flagged_count")
    first = {name: getattr(result.first, name) for name in (*compared, "learned")}
    again = {name: getattr(result.second, name) for name in (*compared, "at", "coarse_fields")}
    about = {"slide": result.first.barcode, "diagnosis": result.diagnosis}
    _print("rescreen", {**about, "first": first, "again": again})


def print_cell(source: str, verdict: Verdict, learned: str | None) -> None:
    _print("cell", {"source": source, **asdict(verdict), "learned": learned})
