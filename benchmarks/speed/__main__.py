"""`python -m benchmarks.speed`."""

import click

from benchmarks.speed.comparison import compare
from benchmarks.speed.gains import gains
from benchmarks.speed.instructions import instructions
from benchmarks.speed.peer import peers
from benchmarks.speed.scaling import large, long

click.Group(
    commands=[compare, gains, instructions, large, long, peers],
    help="Speed and memory of screening.",
)()
