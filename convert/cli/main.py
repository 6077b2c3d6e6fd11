"""The entry point of `edge-convert`."""

import logging
import os
from importlib.util import find_spec

import click

from edge.base.errors import EdgeError
from edge.cli.group import Commands

_WORKSTATION_MODULES = ("tensorflow", "keras", "sklearn", "huggingface_hub", "matplotlib")


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


@click.group(cls=Commands, package="convert.cli.commands")
@click.version_option(package_name="edge-screen")
def main() -> None:
    """Turn labelled Pap smear images into a bundle for edge-screen."""
    if not all(map(find_spec, _WORKSTATION_MODULES)):
        raise EdgeError(
            "edge-convert needs the workstation's packages: in a clone of edge-screen, run"
            ' pip install ".[convert]".'
        )
    log = logging.getLogger("convert")
    log.handlers, log.propagate = [_Progress()], False
    log.setLevel(logging.INFO)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Off by default on some processors, where it trains up to twice as fast.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
