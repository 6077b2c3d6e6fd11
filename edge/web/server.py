"""Serving the pages with waitress, and telling systemd whether it still answers."""

import http.client
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from waitress.server import create_server

from edge.base.errors import CallError
from edge.station.station import Station
from edge.web.app import create_app
from edge.web.encryption import require_encryption
from edge.web.settings import Settings, is_loopback
from edge.web.tls import TlsOrPlain
from edge.web.watchdog import notify_alive, notify_ready

if TYPE_CHECKING:
    from edge.web.certificate import Certificate

# A browser opens six connections, and a slow export must not starve a scan's page.
THREADS = 8
PULSE_S = 15
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# Linux's option to listen on an address that the machine does not have yet (ip(7)).
_IP_FREEBIND = 15


@dataclass(frozen=True)
class Served:
    """The pages' addresses, and the `fingerprint` of the `encrypted` one's certificate."""

    here: str
    hotspot: str | None = None
    encrypted: str | None = None
    fingerprint: str | None = None


def _listen_ahead(host: str, port: int) -> socket.socket:
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(socket.socket())
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
        listener.bind((host, port))
        listener.listen()
        on_failure.pop_all()
    return listener


def _listen(host: str, port: int, may_come_later: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        if may_come_later and sys.platform == "linux":
            return _listen_ahead(host, port)
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise CallError(
            f"The page cannot be served on {host}, port {port} ({error}): choose another --port"
            " or --host."
        ) from error


def answers(host: str, port: int) -> bool:
    """Whether a page that reads the store comes back, by the same way as for a browser."""
    try:
        with closing(http.client.HTTPConnection(host, port, timeout=PULSE_S)) as connection:
            connection.request("GET", "/login")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _pulse(host: str, port: int, stopping: threading.Event) -> None:
    while not stopping.is_set():
        if answers(host, port):
            notify_alive()
        stopping.wait(PULSE_S)


def _listeners(settings: Settings, port: int, held: ExitStack) -> list[socket.socket]:
    """The first is for `host`. Whatever that is, this machine has a plain way in by loopback."""
    first = held.enter_context(_listen(settings.host, port))
    (host, port), listeners = first.getsockname()[:2], [first]
    if not (is_loopback(host) or host in _WILDCARDS):
        listeners.append(held.enter_context(_listen("127.0.0.1", port)))
    if settings.hotspot and host not in ("0.0.0.0", hotspot := str(settings.hotspot.ip)):
        listeners.append(held.enter_context(_listen(hotspot, port, may_come_later=True)))
    return listeners


def _certificate(settings: Settings) -> "Certificate | None":
    if not settings.offers_tls:
        return None
    from edge.web.certificate import given_certificate, own_certificate  # Slow to load.

    if settings.tls_certificate:
        return given_certificate(settings.tls_certificate, settings.tls_key)
    return own_certificate(settings.data_folder)


def _address(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"


def serve(
    settings: Settings, station: Station, port: int, announce: Callable[[Served], None]
) -> None:
    """Until KeyboardInterrupt or SystemExit, after which a scan under way can be resumed."""
    stopping = threading.Event()
    with ExitStack() as held:
        listeners = _listeners(settings, port, held)
        # One connection stays open, or SQLite would fold its log into the store after each request.
        held.enter_context(station.connected())
        app, certificate = create_app(settings, station), _certificate(settings)
        require_encryption(app)
        # Where waitress keeps a large request while it arrives.
        tempfile.tempdir = str(settings.spool)
        servers: dict[int, Any] = {}
        server = create_server(
            app,
            servers,
            sockets=listeners,
            threads=THREADS,
            ident="edge-screen",
            max_request_body_size=settings.max_upload_mb * 1_000_000 + 1,
            max_request_header_size=32_000,
            # The guard reads them, to tell a proxy on this machine from a person at it.
            clear_untrusted_proxy_headers=False,
        )
        host, port = listeners[0].getsockname()[:2]
        here = host if is_loopback(host) else _WILDCARDS.get(host, "127.0.0.1")
        served = Served(_address("http", here, port))
        if settings.hotspot:
            served = replace(served, hotspot=_address("http", str(settings.hotspot.ip), port))
        if certificate:
            servers[listeners[0].fileno()].channel_class = TlsOrPlain(certificate.context)
            name = socket.gethostname() if host in _WILDCARDS else settings.host
            encrypted = _address("https", name, port)
            served = replace(served, encrypted=encrypted, fingerprint=certificate.fingerprint)
        app.extensions["served"] = served
        announce(served)
        notify_ready()
        threading.Thread(target=_pulse, args=(here, port, stopping), daemon=True).start()
        try:
            server.run()
        finally:
            stopping.set()
            station.close()
