"""Results as text, for people."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence

import click

from edge.base.records import Cell, Frame, Origin, Slide, Status, Verdict
from edge.cli.terminal import printable
from edge.rules.outcome import ADEQUATE_CELLS, smear_percent
from edge.rules.wording import MEANINGS

NOTICE = "This is a screening aid, not a diagnosis. A person must review every slide."
CELLS_SHOWN = 10
SOURCES_SHOWN = 3
VERDICT_HEADINGS = ("Abnormality", "Flag", "Label", "FMMN")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [[printable(text) for text in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _yes_no(holds: bool) -> str:
    return "yes" if holds else "no"


def _name(slide: Slide) -> str:
    return slide.barcode + " (SYNTHETIC)" * (slide.origin is Origin.SIMULATOR)


def _share_of_smear(slide: Slide) -> str:
    share = smear_percent(slide)
    return "under 1%" if share < 1 else f"about {share:.0f}%"


def verdict_columns(verdict: Verdict) -> tuple[str, ...]:
    flag = "flagged" if verdict.flagged else "-"
    second_opinion = verdict.fmmn.label if verdict.fmmn else "-"
    return f"{verdict.abnormality:.3f}", flag, verdict.label, second_opinion


def print_slides(slides: Sequence[Slide]) -> None:
    print_table(
        [
            "Slide",
            "Outcome",
            "Score",
            "Cells",
            "Flagged",
            "Area mm²",
            "Complete",
            "Adequate",
            "Unfamiliar",
        ],
        (
            (
                *(_name(s), s.outcome, f"{s.score:.2f}", str(s.cell_count), str(s.flagged_count)),
                f"{s.area_mm2:.2f}",
                *map(_yes_no, (s.complete, s.adequate, s.unfamiliar)),
            )
            for s in slides
        ),
    )
    click.echo(f"\n{NOTICE}")


def print_slide(slide: Slide, frames: Iterable[Frame]) -> None:
    statuses: Counter[Status] = Counter()
    set_aside: dict[str, list[str]] = {}
    worst: list[tuple[Cell, str]] = []
    triage: Counter[str] = Counter()
    for frame in frames:
        statuses[frame.status] += 1
        if frame.reason:
            set_aside.setdefault(frame.reason, []).append(frame.source)
        for cell in frame.cells:
            missed = cell.audited and cell.flagged
            triage.update(cleared=not cell.members, audited=cell.audited, missed=missed)
        worst += [(cell, frame.source) for cell in frame.cells]
        worst = heapq.nlargest(CELLS_SHOWN, worst, key=lambda found: found[0].abnormality)

    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    click.echo(
        f"Slide {printable(_name(slide))}: {slide.outcome}\n{MEANINGS[slide.outcome]}\n\n"
        f"Frames    {counts or 'none'}\n"
        f"Examined  {slide.area_mm2:.2f} mm², {_share_of_smear(slide)} of a typical"
        f" {slide.specimen} smear\n"
        f"Cells     {slide.cell_count}, of which {slide.flagged_count} flagged"
        f" (adequate from {ADEQUATE_CELLS[slide.specimen]})\n"
        f"Score     {slide.score:.2f}\n"
        f"Complete: {_yes_no(slide.complete)}   Adequate: {_yes_no(slide.adequate)}"
        f"   Unfamiliar: {_yes_no(slide.unfamiliar)}\n"
        f"Bundle    {slide.bundle[:12]}"
        + (f", with this site's learned version {slide.learned}" if slide.learned else "")
    )
    if triage["cleared"]:
        click.echo(
            f"Triage    cleared {triage['cleared']} cells; of {triage['audited']:d} more that the"
            f" members judged as a check, {triage['missed']:d} flagged"
        )
    if slide.unfamiliar_reason:
        click.echo(f"\nUnfamiliar: {printable(slide.unfamiliar_reason)}")
    if set_aside:
        click.echo("\nFrames not screened")
    for reason, sources in set_aside.items():
        more = f" and {len(sources) - SOURCES_SHOWN} more" * (len(sources) > SOURCES_SHOWN)
        click.echo(f"{printable(', '.join(sources[:SOURCES_SHOWN]))}{more}\n  {printable(reason)}")
    if worst:
        click.echo("\nMost suspicious cells")
        print_table(
            (*VERDICT_HEADINGS, "x", "y", "Frame"),
            ((*verdict_columns(c), str(c.x), str(c.y), source) for c, source in worst),
        )
    click.echo(f"\n{NOTICE}")
