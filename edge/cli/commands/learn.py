"""`edge-screen learn`."""

import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click
from tqdm import tqdm

from edge.base.errors import CallError, StoreError
from edge.bundle.files import Bundle, load_bundle
from edge.cli import options
from edge.cli.summary import print_table
from edge.screening.ensemble import Ensemble
from edge.store import learned
from edge.store.database import data_folder, open_store, snapshot
from edge.upkeep.learning.examples import reference_of
from edge.upkeep.learning.reviewed import reviewed_slide, signed_slides
from edge.upkeep.learning.trial import Proposal, Trial, propose

NOT_VALIDATED = "These are few slides, and they also set how bold the change is: not a validation."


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
    """Learn from signed slides what this site's false and true flags look like.

    The change is tried on held-back slides first, and is refused if it loses abnormal cells.
    It applies to new slides. Stored results never change.
    """
    if dry_run + undo + listing > 1:
        raise CallError("Give only one of --dry-run, --undo and --list.")
    bundle = load_bundle(bundle_path)
    with open_store(data_folder()) as db:
        if listing:
            _print_versions(learned.versions(db, bundle.identity), as_json)
            return
        report: dict[str, object] = {}
        if undo:
            learned.undo(db, bundle.identity)
        else:
            proposal = _proposal(db, bundle, threads, as_json)
            report = {"accepted": bool(proposal.site), "notes": proposal.notes}
            report["trial"] = asdict(proposal.trial)
            if proposal.site and not dry_run:
                learned.adopt(db, bundle.identity, proposal.site, asdict(proposal.trial))
            if not as_json:
                _print_proposal(proposal, dry_run)
        in_use = learned.version_in_use(db, bundle.identity)
    if as_json:
        click.echo(json.dumps({"type": "learning", **report, "in_use": in_use}))
    else:
        models = f"learned version {in_use}" if in_use else "the bundle alone"
        click.echo(f"New slides are screened with {models}.")
    if report.get("accepted") is False:
        raise SystemExit(1)


def _proposal(db: sqlite3.Connection, bundle: Bundle, threads: int, quiet: bool) -> Proposal:
    reference, ensemble = reference_of(bundle), Ensemble(bundle, threads)
    with snapshot(db):
        signed = tqdm(signed_slides(db), unit="slide", leave=False, disable=quiet or None)
        slides = [found for d in signed if (found := reviewed_slide(db, bundle, ensemble, d))]
    if len(slides) < 2:
        raise CallError(
            "Learning needs at least two signed slides of this rig's own, so that one can be held"
            f" back to test on. There are {len(slides)}."
        )
    in_use = None
    with suppress(StoreError):  # A damaged version screens nothing, and learning replaces it.
        in_use = learned.site_of(db, learned.version_in_use(db, bundle.identity))
    return propose(slides, reference, bundle.manifest.flag_threshold, in_use)


def _print_trial(trial: Trial) -> None:
    click.echo(
        f"Tried on {trial.normal_slides} normal and {trial.abnormal_slides} abnormal slides,"
        " each held back in turn.\n"
    )
    rows = {
        "Normal, this site's": trial.normal,
        "Abnormal, this site's": trial.abnormal,
        "Normal, the bundle's": trial.reference_normal,
        "Abnormal, the bundle's": trial.reference_abnormal,
    }
    print_table(
        ("Cells", "Tested", "Flagged by the bundle", "No longer flagged", "Newly flagged"),
        [(name, *map(str, asdict(flags).values())) for name, flags in rows.items()],
    )
    click.echo(f"\n{NOT_VALIDATED}")


def _print_proposal(proposal: Proposal, dry_run: bool) -> None:
    _print_trial(proposal.trial)
    for note in proposal.notes:
        click.echo(note)
    if not proposal.site:
        click.echo("The change is refused.")
    elif dry_run:
        click.echo("The change would be accepted. Nothing was kept.")
    else:
        click.echo("The change is accepted. `edge-screen learn --undo` takes it back.")


def _print_versions(versions: list[learned.Version], as_json: bool) -> None:
    if as_json:
        for version in versions:
            click.echo(json.dumps({"type": "version", **asdict(version)}))
    elif versions:
        slides = ("normal_slides", "abnormal_slides")
        print_table(
            ("Version", "Learnt at", "Normal slides", "Abnormal slides", ""),
            [
                (v.version, v.learned_at, *(str(v.trial[n]) for n in slides), "in use" * v.in_use)
                for v in versions
            ],
        )
    else:
        click.echo("Nothing has been learnt with this bundle.")
