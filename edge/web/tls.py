"""TLS for waitress, which has none, on the same port as plain HTTP.

A connection's first byte says which it is. A plain one goes to waitress as it is. An encrypted one
is decrypted by a thread into a private pair of sockets, whose other end waitress takes for the
client. It is told the client's real address, so nothing rests on a header that could be forged.
"""

import copy
import selectors
import socket
import ssl
import threading
from contextlib import suppress
from typing import Any

from waitress.channel import HTTPChannel

_HANDSHAKE = b"\x16"
# Browsers open spare connections that stay silent.
GREETING_TIMEOUT_S = 10
# As waitress's own, for a client that has stopped halfway.
STALL_TIMEOUT_S = 120
# As many connections as waitress takes. Beyond that one is dropped, and a browser tries again.
MAX_THREADS = 100
_CHUNK_BYTES = 65_536


class TlsOrPlain:
    """Takes the place of a waitress server's `channel_class`, which gets each new connection."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context, self._threads = context, threading.BoundedSemaphore(MAX_THREADS)

    def __call__(
        self, server: Any, client: socket.socket, address: Any, adj: Any, map: Any
    ) -> None:
        def hand_over(connection: socket.socket, scheme: str) -> None:
            adjustments = copy.copy(adj)
            adjustments.url_scheme = scheme
            # In waitress's own thread, which alone may touch its connections.
            server.trigger.pull_trigger(
                lambda: HTTPChannel(server, connection, address, adjustments, map)
            )

        def work() -> None:
            try:
                # A browser that does not know the certificate hangs up, which is no fault.
                with client, suppress(OSError):
                    client.settimeout(GREETING_TIMEOUT_S)
                    if client.recv(1, socket.MSG_PEEK) != _HANDSHAKE:
                        hand_over(socket.socket(fileno=client.detach()), "http")
                        return
                    with self._context.wrap_socket(client, server_side=True) as encrypted:
                        ours, waitresses = socket.socketpair()
                        with ours:
                            hand_over(waitresses, "https")
                            _relay(encrypted, ours)
            finally:
                self._threads.release()

        if self._threads.acquire(blocking=False):
            threading.Thread(target=work, name="tls", daemon=True).start()
        else:
            client.close()


def _relay(encrypted: ssl.SSLSocket, plain: socket.socket) -> None:
    """Until either end closes, as waitress does with a connection that is idle."""
    with selectors.DefaultSelector() as selector:
        for source, sink in ((encrypted, plain), (plain, encrypted)):
            source.settimeout(STALL_TIMEOUT_S)
            selector.register(source, selectors.EVENT_READ, (source, sink))
        while True:
            for ready, _ in selector.select():
                source, sink = ready.data
                # A chunk is larger than a TLS record, so OpenSSL never holds any back.
                if not (chunk := source.recv(_CHUNK_BYTES)):
                    return
                sink.sendall(chunk)
