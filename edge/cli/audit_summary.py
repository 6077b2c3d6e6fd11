"""What a check of a store or a backup found, as text for people."""

import click

from edge.cli.terminal import printable
from edge.store.audit import Audit

REMEDY = (
    "Restoring a backup replaces damaged pictures. For other damage to the store, stop edge-screen,"
    " move the data folder aside, run `edge-screen key use`, and then"
    " `edge-screen restore --same-rig BACKUP THAT_FOLDER`."
)


def print_audit(what: object, found: Audit) -> None:
    for problem in found.problems:
        click.echo(printable(f"Slide {problem.slide}: " * bool(problem.slide) + problem.detail))
    if found.head or found.slides:
        counts = f"slides {found.slides}, frames {found.frames}, sign-offs {found.signoffs}"
        click.echo(f"Checked {printable(str(what))}: {counts}.")
    if found.head:
        click.echo(f"Chain head {found.head}")
    click.echo(f"Problems: {len(found.problems)}. {REMEDY}" if found.problems else "All is intact.")
