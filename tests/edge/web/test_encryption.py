"""Who may use plain HTTP, and TLS for everyone else. Real connections stay on loopback."""

import hashlib
import http.client
import re
import socket
import ssl
import stat
import sys
from contextlib import ExitStack, closing
from ipaddress import IPv4Interface, ip_network
from urllib.parse import urlencode, urlsplit

import pytest

from edge.web import server
from edge.web.certificate import OWN_FILE, own_certificate
from edge.web.encryption import require_encryption
from edge.web.settings import Settings
from tests.support.pages import PASSWORD, REVIEWER
from tests.support.stores import sql

ELSEWHERE, ON_HOTSPOT, HOTSPOT = "192.0.2.7", "10.42.0.57", IPv4Interface("10.42.0.1/24")
EVERYWHERE, PROXIED = {"host": "0.0.0.0"}, {"X-Forwarded-Proto": "https"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's addresses")


@pytest.mark.parametrize(
    ("how", "client", "headers", "page"),
    [
        (EVERYWHERE, "127.0.0.1", {}, 200),
        (EVERYWHERE, ELSEWHERE, {}, 303),
        (EVERYWHERE, ON_HOTSPOT, {}, 303),
        (EVERYWHERE, ELSEWHERE, PROXIED | {"X-Forwarded-For": "127.0.0.1"}, 303),
        (EVERYWHERE | {"allowed_hosts": ("localhost",)}, ELSEWHERE, {}, 303),
        (EVERYWHERE | {"allowed_hosts": ("localhost",)}, ELSEWHERE, PROXIED, 200),
        ({"allowed_hosts": ("localhost",)}, "127.0.0.1", {"X-Forwarded-For": ELSEWHERE}, 200),
        (EVERYWHERE | {"plain_networks": (ip_network("192.0.2.0/24"),)}, ELSEWHERE, {}, 200),
        (EVERYWHERE | {"plain_networks": (ip_network("fd00::/8"),)}, ELSEWHERE, {}, 303),
        ({"hotspot": HOTSPOT}, ON_HOTSPOT, {}, 200),
        ({"hotspot": HOTSPOT}, ELSEWHERE, {}, 403),
    ],
)
def test_a_login_is_taken_in_clear_only_where_nobody_can_listen(
    store, visit, how, client, headers, page
):
    browser = visit(client, **how).client
    require_encryption(browser.application)
    form = browser.get("/login?next=/scan", headers=headers)
    assert form.status_code == page
    assert form.location == ("https://localhost/login?next=/scan" if page == 303 else None)
    with browser.session_transaction(headers=headers) as session:
        session["csrf"] = "issued-earlier"
    fields = {"csrf": "issued-earlier", "name": REVIEWER, "password": PASSWORD}
    taken = browser.post("/login", data=fields, headers=headers).status_code == 303
    assert taken == (page == 200) == bool(sql(store, "SELECT * FROM logins"))


def test_the_hotspot_is_known_by_its_address_and_needs_a_login(store, visit):
    visitor = visit(ON_HOTSPOT, hotspot=HOTSPOT)
    for host, status in (("10.42.0.1:8080", 303), ("rebound.example", 400)):
        assert visitor.get("/", environ_overrides={"HTTP_HOST": host}).status_code == status


@on_linux
def test_the_hotspot_is_listened_on_before_it_is_up_and_no_other_network_is(data_folder):
    with ExitStack() as held:
        settings = Settings(data_folder, hotspot=IPv4Interface("192.0.2.1/24"))
        here, hotspot = (each.getsockname() for each in server._listeners(settings, 0, held))
    assert (here[0], hotspot) == ("127.0.0.1", ("192.0.2.1", here[1]))


def test_a_damaged_certificate_does_not_stop_the_server(data_folder):
    first = own_certificate(data_folder).fingerprint
    (data_folder / OWN_FILE).write_bytes(b"")
    assert own_certificate(data_folder).fingerprint != first


def test_a_certificate_is_made_once_and_kept_private(data_folder):
    assert own_certificate(data_folder).fingerprint == own_certificate(data_folder).fingerprint
    if sys.platform != "win32":
        assert stat.S_IMODE((data_folder / OWN_FILE).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--tls-cert", __file__], "cannot be used for TLS"),
        (["--tls-key", __file__], "give --tls-cert too"),
        (["--hotspot", "0.0.0.0"], "address on its Wi-Fi"),
        (["--plain-network", "clinic"], "clinic"),
    ],
)
def test_wrong_options_are_refused_with_the_remedy(edge_screen, monkeypatch, options, said):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    refused = edge_screen("serve", "--port=0", *options)
    assert (refused.status, said in refused.err) == (2, True)


@on_linux
def test_one_port_serves_tls_and_plain_and_knows_who_calls(store, serve, tmp_path):
    fingerprint = own_certificate(tmp_path).fingerprint
    process, address = serve("--tls-cert", tmp_path / OWN_FILE, "--allow-host", "bench.example")
    assert fingerprint in process.stdout.readline() + process.stdout.readline()
    port, trust = urlsplit(address).port, ssl.create_default_context(cafile=tmp_path / OWN_FILE)
    line = http.client.HTTPSConnection(
        "localhost", port, timeout=30, source_address=("127.0.0.9", 0), context=trust
    )

    def ask(path, body=None, **headers):
        line.request("POST" if body else "GET", path, body, headers)
        return (answer := line.getresponse()), answer.read().decode()

    with closing(line), socket.create_connection(("127.0.0.1", port)) as stalled:
        stalled.sendall(b"\x16")
        answer, page = ask("/login")
        seen = hashlib.sha256(line.sock.getpeercert(binary_form=True)).digest()
        assert seen.hex(" ").upper() == fingerprint
        cookie, token = answer.headers["Set-Cookie"], re.search('"csrf" value="(.*?)"', page)[1]
        assert (cookie[:7], "; Secure" in cookie) == ("__Host-", True)
        form = {"Cookie": cookie.split(";")[0], "Content-Type": "application/x-www-form-urlencoded"}
        fields = {"csrf": token, "name": REVIEWER, "password": "a wrong one"}
        assert ask("/login", urlencode(fields), **form)[0].status == 400
        assert any("from 127.0.0.9" in row[0] for row in sql(store, "SELECT subject FROM attempts"))
        assert ask("/login", b"x" * 3_000_000, **form)[0].status == 413
        answer, _ = ask("/login", urlencode(fields | {"password": PASSWORD}), **form)
        assert "S1" in ask("/", Cookie=answer.headers["Set-Cookie"].split(";")[0])[1]
        assert server.answers("127.0.0.1", port)
