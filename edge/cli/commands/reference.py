"""`edge-screen reference`."""

import json
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.cli import options
from edge.cli.summary import print_table
from edge.cli.terminal import complain, note
from edge.rules.diagnosis_wording import known_name
from edge.station.reference_checks import Planned
from edge.station.reference_plan import Plan
from edge.station.reference_wording import DOUBTS, action_text
from edge.station.station import Station
from edge.transfer.table_files import MAX_FILE_MB

PROBLEMS_SHOWN = 30


@click.command("reference")
@click.argument("table", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what the table would change, and keep nothing.")
@click.option("--skip-unknown", is_flag=True, help="Leave out rows whose slide is not stored.")
@click.option("--remove", multiple=True, metavar="ID", help="Take this slide's diagnosis back.")
@click.option("--list", "listing", is_flag=True, help="Show the known diagnoses.")
@click.option("--reviewer", metavar="NAME", help="Who does it. Their PIN is asked for.")
@options.as_json
def command(
    table: Path | None,
    dry_run: bool,
    skip_unknown: bool,
    remove: tuple[str, ...],
    listing: bool,
    reviewer: str | None,
    as_json: bool,
) -> None:
    """Enter the known diagnoses of slides, to learn from and to check readers against.

    TABLE is a CSV or .xlsx file with the columns `slide` and `diagnosis`, and if you wish `basis`:
    glass or histology. It is entered whole or not at all. Its unsigned slides leave the worklist,
    signed ones keep their results, and no report gives a known diagnosis.
    """
    if bool(table) + bool(remove) + listing != 1:
        raise CallError("Give one of a TABLE, --remove ID and --list.")
    if not table and (dry_run or skip_unknown):
        raise CallError("--dry-run and --skip-unknown go only with a TABLE.")
    content = _content(table) if table else None
    pin = None if reviewer is None else click.prompt("PIN", hide_input=True, err=True)
    with (station := Station()).connected():
        reference = station.reference
        if content is None:
            plan = reference.remove(remove, reviewer, pin) if remove else Plan(reference.slides())
        elif dry_run:
            plan = reference.check_table(content, skip_unknown)
        else:
            plan = reference.enter_table(content, skip_unknown, reviewer, pin)
        if plan.problems:
            raise _refusal(plan, as_json)
        _print_slides(plan.slides, as_json, listing)
        for sentence in plan.notes:
            note(sentence)
        if not dry_run:
            _print_known(station, len(plan.changes), as_json)
        elif not as_json:
            click.echo("Nothing was kept: repeat it without --dry-run.")


def _content(table: Path) -> bytes:
    if not table.is_file():
        raise CallError(f"There is no file {table}: save the table to the disk, and name it.")
    with table.open("rb") as file:
        return file.read(MAX_FILE_MB * 10**6 + 1)  # Enough to be refused as too large.


def _refusal(plan: Plan, as_json: bool) -> CallError:
    for problem in plan.problems if as_json else ():
        click.echo(json.dumps({"type": "problem", **vars(problem)}))
    for problem in plan.worst_first[:PROBLEMS_SHOWN]:
        complain(str(problem))
    message = f"Nothing was changed. Rows to put right: {len(plan.problems)}."
    if plan.unknown_count and plan.slides:
        message += " To leave out the slides that are not stored, add --skip-unknown."
    return CallError(message)


def _name(entry: Planned) -> str:
    return known_name(entry.result, entry.basis) if entry.result else ""


def _print_slides(slides: list[Planned], as_json: bool, listing: bool) -> None:
    if as_json:
        for each in slides:
            line = {"slide": each.barcode, "diagnosis": each.result, "before": each.before}
            said = {"action": each.action, "doubt": each.doubt, "basis": each.basis}
            click.echo(json.dumps({"type": "reference", **line, **said}))
    elif slides:
        print_table(
            ("Slide", "Scanned", "Diagnosis"),
            (
                (s.barcode, s.started_at[:10], _name(s) if listing else action_text(s))
                for s in slides
            ),
        )
        click.echo()
    for doubt, sentence in DOUBTS.items():
        if doubted := [each.barcode for each in slides if each.doubt is doubt]:
            note(f"Warning for {', '.join(doubted)}. {sentence}")
    if any(each.doubt and not each.signed for each in slides):
        note("`edge-screen reference --remove ID` returns a patient's slide to the worklist.")


def _print_known(station: Station, changed: int, as_json: bool) -> None:
    needs = station.upkeep.learning_needs()
    if as_json:
        click.echo(json.dumps({"type": "known", **vars(needs), "changed": changed}))
    else:
        click.echo("\n".join(needs.sentences))
        step = "The next step is" if needs.met else "Once there are enough, the next step is"
        click.echo(f"{step} `edge-screen learn`.")
