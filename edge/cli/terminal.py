"""Writing users' text to a terminal."""

import click


def printable(text: str) -> str:
    """File names and slide IDs are users' text, and must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def complain(message: str) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
