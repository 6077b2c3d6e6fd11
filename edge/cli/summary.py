"""Results as text, for people."""

from collections import Counter
from collections.abc import Iterable, Sequence

import click

from edge.base.faults import FrameFault
from edge.base.records import Origin, Slide, Verdict
from edge.cli.terminal import note, printable
from edge.rules.diagnosis_wording import entry_text
from edge.rules.outcome import ADEQUATE_CELLS, outline_percent, smear_percent
from edge.rules.second_read_wording import history_texts
from edge.rules.wording import MEANINGS, causes, correction_text
from edge.station.review import Review
from edge.store.records import StoredSlide
from edge.store.rescreens import Rescreen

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
    if slide.smear_mm2:
        return f"{outline_percent(slide)}% of the smear that the stage found"
    share = smear_percent(slide)
    return (
        f"{'under 1%' if share < 1 else f'about {share:.0f}%'} of a typical {slide.specimen} smear"
    )


def verdict_columns(verdict: Verdict) -> tuple[str, ...]:
    flag = "flagged" if verdict.flagged else "-"
    second_opinion = verdict.fmmn.label if verdict.fmmn else "-"
    return f"{verdict.abnormality:.3f}", flag, verdict.label, second_opinion


def print_slides(slides: Sequence[Slide], remarks: Sequence[str] = ()) -> None:
    print_table(
        [
            "Slide",
            "Outcome",
            "Score",
            "Cells",
            "Flagged",
            "Area mm²",
            "Gaps",
            "Complete",
            "Adequate",
            "Unfamiliar",
        ],
        (
            (
                *(_name(s), s.outcome, f"{s.score:.2f}", str(s.cell_count), str(s.flagged_count)),
                f"{s.area_mm2:.2f}",
                str(s.gap_count),
                *map(_yes_no, (s.complete, s.adequate, s.unfamiliar)),
            )
            for s in slides
        ),
    )
    if remarks:
        click.echo("\n" + "\n".join(map(printable, remarks)))
    click.echo(f"\n{NOTICE}")


def warn_of_shared_pictures(others: Sequence[StoredSlide]) -> None:
    if others:
        names = ", ".join(other.barcode for other in others)
        note(f"Warning: some of the very same pictures are in slide {names}. Check both IDs.")


def print_slide(review: Review, slide_id: int, rescreens: Sequence[Rescreen] = ()) -> None:
    """Within a snapshot."""
    stored = review.stored(slide_id)
    slide, frames = stored.slide, review.frames(slide_id)
    worst = review.cells(review.ranking(slide_id)[:CELLS_SHOWN])
    statuses: Counter[str] = Counter()
    set_aside: dict[str, list[str]] = {}
    triage: Counter[str] = Counter()
    for frame in frames:
        if frame.fault is FrameFault.NOTHING_MORE:
            continue
        statuses["withdrawn" if frame.withdrawn else frame.status] += 1
        if frame.withdrawn:
            continue
        if frame.reason:
            set_aside.setdefault(frame.reason, []).append(frame.source)
        for cell in frame.cells:
            missed = cell.audited and cell.flagged
            triage.update(cleared=not cell.members, audited=cell.audited, missed=missed)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    click.echo(
        f"Slide {printable(_name(slide))}: {slide.outcome}\n{MEANINGS[slide.outcome]}\n\n"
        f"Frames    {counts or 'none'}\n"
        f"Examined  {slide.area_mm2:.2f} mm², {_share_of_smear(slide)}\n"
        f"Cells     {slide.cell_count}, of which {slide.flagged_count} flagged"
        f" and {slide.squamous_count} squamous (adequate from {ADEQUATE_CELLS[slide.specimen]})\n"
        f"Score     {slide.score:.2f}\n"
        f"Complete: {_yes_no(slide.complete)}   Adequate: {_yes_no(slide.adequate)}"
        f"   Unfamiliar: {_yes_no(slide.unfamiliar)}\n"
        f"Bundle    {slide.bundle[:12]}"
        + (f", with this site's learned version {slide.learned}" if slide.learned else "")
    )
    for again in rescreens:
        click.echo(
            f"Again     {again.outcome} with bundle {again.bundle[:12]} on {again.at[:10]}: score"
            f" {again.score:.2f}, {again.flagged_count} of {again.cell_count} cells flagged"
        )
    if triage["cleared"]:
        click.echo(
            f"Triage    cleared {triage['cleared']} cells; of {triage['audited']:d} more that the"
            f" members judged as a check, {triage['missed']:d} flagged"
        )
    said = [*causes(slide), *map(correction_text, stored.history.corrections)]
    said += history_texts(review.summary(slide_id).rereading)
    if said := [*said, *map(entry_text, stored.known.entries)]:
        click.echo("\n" + "\n".join(map(printable, said)))
    if set_aside:
        click.echo("\nFrames with a fault")
    for reason, sources in set_aside.items():
        more = f" and {len(sources) - SOURCES_SHOWN} more" * (len(sources) > SOURCES_SHOWN)
        click.echo(f"{printable(', '.join(sources[:SOURCES_SHOWN]))}{more}\n  {printable(reason)}")
    if worst:
        click.echo("\nMost suspicious cells")
        print_table(
            (*VERDICT_HEADINGS, "x", "y", "Frame"),
            (
                (
                    *verdict_columns(f.cell),
                    str(f.cell.x),
                    str(f.cell.y),
                    review.field(f.field_id).source,
                )
                for f in worst
            ),
        )
    click.echo(f"\n{NOTICE}")
