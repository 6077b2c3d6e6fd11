"""`edge-screen learn`."""

import json
from functools import partial
from pathlib import Path

import click
from tqdm import tqdm

from edge.base.errors import CallError
from edge.cli import options
from edge.cli.summary import print_table
from edge.cli.terminal import printable
from edge.station.station import Station
from edge.store.slide_record import LearnedRecord
from edge.upkeep.learning.proposal import Proposal


@click.command("learn")
@click.option("--dry-run", is_flag=True, help="Show how the change fares, and keep nothing.")
@click.option("--undo", is_flag=True, help="Go back to the version before the one in use.")
@click.option("--list", "listing", is_flag=True, help="Show the versions that were learnt.")
@options.bundle
@options.threads
@options.as_json
def command(
    dry_run: bool, undo: bool, listing: bool, bundle_path: Path, threads: int, as_json: bool
) -> None:
    """Fit the screening to this laboratory, from slides whose diagnoses are known.

    Those are signed slides and reference slides. The change is tried on held-back slides first,
    and is refused if it is not safe. It applies to new slides. Stored results never change.
    """
    if dry_run + undo + listing > 1:
        raise CallError("Give only one of --dry-run, --undo and --list.")
    upkeep = Station(bundle=bundle_path, threads=threads).upkeep
    if listing:
        _print_versions(upkeep.learned_versions(), upkeep.learned_in_use(), as_json)
        return
    report: dict[str, object] = {}
    if undo:
        upkeep.undo_learning()
    else:
        progress = partial(tqdm, unit="slide", leave=False, disable=as_json or None)
        proposal = upkeep.learn(keep=not dry_run, progress=progress)
        report = proposal.as_json()
        if not as_json:
            _print_proposal(proposal, dry_run)
    in_use = upkeep.learned_in_use()
    if as_json:
        click.echo(json.dumps({"type": "learning", **report, "in_use": in_use}))
    else:
        models = f"learned version {in_use}" if in_use else "the bundle alone"
        click.echo(f"New slides are screened with {models}.")
    if report.get("accepted") is False:
        raise SystemExit(1)


def _print_proposal(proposal: Proposal, dry_run: bool) -> None:
    if table := proposal.table:
        print_table(table[0], table[1:])
        click.echo()
    for sentence in proposal.sentences:
        click.echo(printable(sentence))
    if not proposal.accepted:
        click.echo("The change is refused.")
    elif dry_run:
        click.echo("The change would be accepted. Nothing was kept.")
    else:
        click.echo("The change is accepted. `edge-screen learn --undo` takes it back.")


def _print_versions(versions: list[LearnedRecord], in_use: str | None, as_json: bool) -> None:
    if as_json:
        for v in versions:
            line = {"version": v.version, "learned_at": v.learned_at, "in_use": v.version == in_use}
            click.echo(json.dumps({"type": "version", **line, "trial": v.trial}))
    elif versions:
        counts = ("normal_slides", "abnormal_slides")
        print_table(
            ("Version", "Learnt at", "Normal slides", "Abnormal slides", ""),
            [
                (
                    v.version,
                    v.learned_at,
                    *(str(v.trial[n]) for n in counts),
                    "in use" * (v.version == in_use),
                )
                for v in versions
            ],
        )
    else:
        click.echo("Nothing has been learnt with this bundle.")
