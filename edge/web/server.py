"""Serving the pages with waitress, and telling systemd whether it still answers."""

import http.client
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing

from waitress.server import create_server

from edge.base.errors import CallError
from edge.station.station import Station
from edge.web.app import create_app
from edge.web.settings import Settings
from edge.web.watchdog import notify_alive, notify_ready

# A browser opens six connections, and a slow export must not starve a scan's page.
THREADS = 8
PULSE_S = 15
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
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


def serve(settings: Settings, station: Station, port: int, announce: Callable[[str], None]) -> None:
    """Until KeyboardInterrupt or SystemExit, after which a scan under way can be resumed."""
    stopping = threading.Event()
    # One connection stays open, or SQLite would fold its log into the store after each request.
    with _listen(settings.host, port) as listener, station.connected():
        app = create_app(settings, station)
        # Where waitress keeps a large request while it arrives.
        tempfile.tempdir = str(settings.spool)
        server = create_server(
            app,
            sockets=[listener],
            threads=THREADS,
            ident="edge-screen",
            max_request_body_size=settings.max_upload_mb * 1_000_000 + 1,
            max_request_header_size=32_000,
            # The guard reads them, to tell a proxy on this machine from a person at it.
            clear_untrusted_proxy_headers=False,
        )
        host, port = listener.getsockname()[:2]
        host = _WILDCARDS.get(host, host)
        announce(f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/")
        notify_ready()
        threading.Thread(target=_pulse, args=(host, port, stopping), daemon=True).start()
        try:
            server.run()
        finally:
            stopping.set()
            station.close()
