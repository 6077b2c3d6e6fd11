"""`edge-screen serve`."""

import logging
import signal
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.base.mounts import MOUNT_ROOTS
from edge.capture.practice import PracticeRig
from edge.cli import language, options
from edge.station.station import Station
from edge.web.server import serve
from edge.web.settings import Settings


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. On any but loopback, everyone must log in.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, metavar="N")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A further name that the page is reached by. Everyone must then log in.",
)
@click.option("--simulate", is_flag=True, help="Scan synthetic slides on a simulated rig.")
@click.option(
    "--drives",
    multiple=True,
    default=MOUNT_ROOTS,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where USB sticks are mounted.  [default: /media, /run/media, /Volumes]",
)
@language.option
@options.bundle
@options.threads
def command(
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    simulate: bool,
    drives: tuple[Path, ...],
    bundle_path: Path,
    threads: int,
) -> None:
    """Scan, review, sign and export in a browser."""
    if not host.strip():
        raise CallError("--host is empty: give an address such as 127.0.0.1.")
    station = Station(bundle=bundle_path, threads=threads, rig=PracticeRig() if simulate else None)
    settings = Settings(station.data_folder, host, allowed_hosts, drives)

    def announce(address: str) -> None:
        click.echo(f"Open {address} in a browser. Ctrl+C stops the server.")
        if settings.open_to_others:
            click.echo("Everyone must log in: `edge-screen user add NAME` makes an account.")

    # A gallery's pictures queue for a moment, which is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    station.scanning.catching_up.start()
    serve(settings, station, port, announce)
