"""The entry point of `edge-screen`."""

import click

from edge.cli.group import Commands
from edge.cli.process import tune

tune()


@click.group(cls=Commands, package="edge.cli.commands")
@click.version_option(package_name="edge-screen")
def main() -> None:
    """An offline screening aid for Pap smears. It ranks cells; a person decides.

    Results are kept in the folder that EDGE_SCREEN_DATA names, by default
    ~/.local/share/edge-screen.
    """
