"""`python -m benchmarks.speed`."""

import click

from benchmarks.speed.comparison import compare
from benchmarks.speed.scaling import large, long

click.Group(commands=[compare, large, long], help="Speed and memory of screening.")()
