"""What every request must pass: a known Host, a login where one is needed, and a CSRF token."""

import hmac
import secrets
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from flask import abort, flash, g, redirect, request, session, url_for
from werkzeug import Response

from edge.base.i18n import _
from edge.web.context import settings, station
from edge.web.settings import is_address, is_loopback
from edge.web.way_back import way_back

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self';"
        " frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Enough for the longest form. The two pages that take files raise it for themselves.
MAX_FORM_BYTES = 64_000
_BEFORE_LOGIN = {"static", "access.login", "language.choose"}
_BEFORE_LOGIN_AT_THIS_MACHINE = {"access.first_person", "first_run.show", "first_run.name"}


def from_this_machine() -> bool:
    """A proxy on this machine speaks for others, and says so in these headers."""
    relayed = "Forwarded" in request.headers or "X-Forwarded-For" in request.headers
    return is_loopback(request.remote_addr or "") and not relayed


def needs_login() -> bool:
    return settings().open_to_others or not from_this_machine()


def requested_host() -> str:
    """Without its port. Empty if the header is malformed."""
    header = request.headers.get("Host", "")
    with suppress(ValueError):
        if "@" not in header:
            return (urlsplit(f"//{header}").hostname or "").removesuffix(".")
    return ""


def _known_host(host: str) -> bool:
    """A web page can point a name of its own at this machine, but not an address."""
    if not host:
        return False
    names = settings().allowed_names
    if is_loopback(settings().host) and not settings().hotspot:
        return is_loopback(host) or host in names
    own = socket.gethostname().lower()
    names |= {"localhost", settings().host.lower(), own, f"{own}.local"}
    return is_address(host) or host in names


def csrf_token() -> str:
    return str(session.setdefault("csrf", secrets.token_urlsafe()))


def _check_csrf() -> None:
    origin = request.headers.get("Origin")
    ours = origin is None or origin.partition("://")[2] == request.headers["Host"]
    given = request.headers.get("X-CSRF-Token") or request.form.get("csrf", "")
    if not (
        ours and "csrf" in session and hmac.compare_digest(given.encode(), csrf_token().encode())
    ):
        abort(403, _("This form is out of date or came from another site: load the page again."))


def check_request() -> Response | None:
    if not _known_host(requested_host()):
        abort(400, _("This server does not answer to that name: use its address."))
    if request.endpoint == "static":
        return None
    g.person = station().people.logged_in(session["login"]) if "login" in session else None
    if g.person is None and needs_login() and not _open_before_login():
        if request.accept_mimetypes.best == "application/json":
            abort(401, _("Log in again."))
        wanted = request.full_path.removesuffix("?") if request.method == "GET" else way_back()
        if request.method == "POST" and request.endpoint != "access.logout":
            flash(_("You had been logged out, so nothing was saved or signed."), "error")
        return redirect(url_for("access.login", next=wanted), 303)
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        _check_csrf()
    return None


def _open_before_login() -> bool:
    if request.endpoint in _BEFORE_LOGIN_AT_THIS_MACHINE:
        return from_this_machine()
    return request.endpoint in _BEFORE_LOGIN


def add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
