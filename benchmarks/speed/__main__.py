"""`python -m benchmarks.speed`."""

import click

from benchmarks.speed.comparison import compare
from benchmarks.speed.gains import gains
from benchmarks.speed.scaling import large, long

click.Group(commands=[compare, gains, large, long], help="Speed and memory of screening.")()
