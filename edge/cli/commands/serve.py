"""`edge-screen serve`."""

import ipaddress
import logging
import signal
from pathlib import Path

import click

from edge.base.errors import CallError
from edge.base.mounts import MOUNT_ROOTS
from edge.capture.practice import PracticeRig
from edge.cli import language, options
from edge.station.station import Station
from edge.web.server import Served, serve
from edge.web.settings import Network, Settings

_PEM_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _hotspot(text: str) -> ipaddress.IPv4Interface:
    hotspot = ipaddress.IPv4Interface(text if "/" in text else f"{text}/24")
    if hotspot.ip.is_unspecified or hotspot.ip.is_loopback:
        raise ValueError("give this machine's address on its Wi-Fi, such as 10.42.0.1/24")
    return hotspot


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. On any but loopback, everyone must log in, and other"
    " machines use https.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, metavar="N")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A further name that the page is reached by. Everyone must then log in.",
)
@click.option(
    "--hotspot",
    type=_hotspot,
    envvar="EDGE_SCREEN_HOTSPOT",
    metavar="ADDRESS",
    help="Also serve this machine's own Wi-Fi, on which it has this address, as 10.42.0.1/24.",
)
@click.option(
    "--tls-cert",
    type=_PEM_FILE,
    envvar="EDGE_SCREEN_TLS_CERT",
    help="Your own certificate, in place of one that is made here.",
)
@click.option(
    "--tls-key", type=_PEM_FILE, envvar="EDGE_SCREEN_TLS_KEY", help="That certificate's key."
)
@click.option(
    "--plain-network",
    "plain_networks",
    type=ipaddress.ip_network,
    multiple=True,
    envvar="EDGE_SCREEN_PLAIN_NETWORKS",
    metavar="NETWORK",
    help="Clients that need no https, since a VPN or the like protects them, as 10.8.0.0/24.",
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
@click.option(
    "--bundle",
    "bundle_path",
    type=click.Path(path_type=Path),
    help="A bundle to keep to, whichever is installed meanwhile.",
)
@options.threads
def command(
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    hotspot: ipaddress.IPv4Interface | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    plain_networks: tuple[Network, ...],
    simulate: bool,
    drives: tuple[Path, ...],
    bundle_path: Path | None,
    threads: int,
) -> None:
    """Scan, review, sign and export in a browser."""
    if not host.strip():
        raise CallError("--host is empty: give an address such as 127.0.0.1.")
    if tls_key and not tls_cert:
        raise CallError("--tls-key needs its certificate: give --tls-cert too.")
    station = Station(bundle=bundle_path, threads=threads, rig=PracticeRig() if simulate else None)
    settings = Settings(
        station.data_folder, host, allowed_hosts, drives, hotspot, plain_networks, tls_cert, tls_key
    )

    def announce(served: Served) -> None:
        click.echo(f"Open {served.here} in a browser. Ctrl+C stops the server.")
        if served.hotspot:
            click.echo(f"On the hotspot, open {served.hotspot}")
        if served.encrypted:
            click.echo(f"Other machines must use https, as in {served.encrypted}")
            click.echo(f"Accept only the certificate whose SHA-256 is {served.fingerprint}")
        if settings.open_to_others:
            click.echo("Everyone must log in: `edge-screen user add NAME` makes an account.")

    # A gallery's pictures queue for a moment, which is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    station.scanning.catching_up.start()
    serve(settings, station, port, announce)
