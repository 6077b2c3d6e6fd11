"""What the commands that correct a slide share."""

from collections.abc import Callable

import click

from edge.base.errors import CallError, PinNeededError
from edge.base.records import Slide
from edge.station.correcting import Grounds

reason = click.option("--reason", required=True, metavar="TEXT", help="Why. It is kept on record.")
reviewer = click.option(
    "--reviewer",
    metavar="NAME",
    help="Who does it. Their PIN is asked for. A signed slide needs this.",
)


def corrected(change: Callable[[Grounds], Slide], why: str, name: str | None) -> Slide:
    """The PIN is never an argument, which other users of the machine could read."""
    pin = None if name is None else click.prompt("PIN", hide_input=True, err=True)
    try:
        return change(Grounds(why, name, pin))
    except PinNeededError as error:
        raise CallError(f"{error} Add --reviewer NAME.") from error
