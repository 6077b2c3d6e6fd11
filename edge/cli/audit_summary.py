"""What a check of a store or a backup found, as text for people."""

from pathlib import Path

import click

from edge.cli.terminal import printable
from edge.store.audit import Audit

REMEDY = (
    "Restoring a backup replaces damaged pictures. For other damage to the store, stop edge-screen,"
    " move the data folder aside, and run `edge-screen restore --same-rig BACKUP THAT_FOLDER`."
)


def print_audit(folder: Path, found: Audit) -> None:
    for problem in found.problems:
        click.echo(printable(f"Slide {problem.slide}: " * bool(problem.slide) + problem.detail))
    if found.head:
        counts = f"slides {found.slides}, frames {found.frames}, sign-offs {found.signoffs}"
        click.echo(f"Checked {printable(str(folder))}: {counts}.\nChain head {found.head}")
    click.echo(f"Problems: {len(found.problems)}. {REMEDY}" if found.problems else "All is intact.")
