"""Tables in Markdown, as docs/evidence.md has them."""

from collections.abc import Iterable, Sequence

import click


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as soon as it has been measured."""
    click.echo(f"\n{title}\n")
    for part in ([headings, ["---"] * len(headings)], rows):
        for row in part:
            click.echo(f"| {' | '.join(row)} |")
