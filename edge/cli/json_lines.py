"""Results as JSON Lines, for scripts. Each line is flushed as it is printed."""

import json
from dataclasses import asdict

import click

from edge.records import Frame, Slide, Verdict


def _print(kind: str, content: dict[str, object]) -> None:
    click.echo(json.dumps({"type": kind, **content}, allow_nan=False, default=vars))


def print_frame(frame: Frame) -> None:
    cells = [
        {"x": cell.x, "y": cell.y, **vars(cell.verdict)}
        | {"certainty": cell.certainty, "second_look": cell.second_look, "audited": cell.audited}
        for cell in frame.cells
    ]
    heading = {"source": frame.source, "status": frame.status, "reason": frame.reason}
    _print("frame", {**heading, "cells": cells})


def print_slide(slide: Slide) -> None:
    _print("slide", asdict(slide))


def print_cell(source: str, verdict: Verdict, learned: str | None) -> None:
    _print("cell", {"source": source, **asdict(verdict), "learned": learned})
