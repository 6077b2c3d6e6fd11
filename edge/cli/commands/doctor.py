"""`edge-screen doctor`."""

import json
from collections import Counter
from dataclasses import asdict

import click

from edge.cli import options
from edge.cli.terminal import printable
from edge.station.station import Station
from edge.upkeep.doctor.finding import Finding, Level

COLOURS = {Level.OK: "green", Level.WARNING: "yellow", Level.FAILED: "red"}


@click.command("doctor")
@options.as_json
def command(as_json: bool) -> None:
    """Check that this machine is fit to screen slides, and say how to mend what is not.

    The exit status is 1 if a check failed, and 0 if there are only warnings.
    """
    levels: Counter[Level] = Counter()
    for name, finding in Station().upkeep.doctor():
        levels[finding.level] += 1
        if as_json:
            click.echo(json.dumps({"type": "check", "check": name, **asdict(finding)}))
        else:
            _print_finding(name, finding)
    if not as_json:
        click.echo("\n" + ", ".join(f"{level}: {levels[level]}" for level in Level))
    if levels[Level.FAILED]:
        raise SystemExit(1)


def _print_finding(name: str, finding: Finding) -> None:
    level = click.style(f"{finding.level:<9}", fg=COLOURS.get(finding.level))
    click.echo(f"{level}{name:<13}{printable(finding.detail)}")
    if finding.remedy:
        click.echo(f"{'':<22}{printable(finding.remedy)}")
