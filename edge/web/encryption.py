"""Keeping logins, and what they lead to, from crossing an open network in clear."""

from flask import Flask, abort, redirect, request
from flask.sessions import SecureCookieSessionInterface
from werkzeug import Response

from edge.base.i18n import _
from edge.web.context import settings
from edge.web.guard import requested_host


def require_encryption(app: Flask) -> None:
    """After the guard, which has then checked the name that a browser is sent on to."""
    app.before_request(_check_connection)
    app.session_interface = _Sessions()


def _came_through_tls_proxy() -> bool:
    """A browser never sends these, and whoever forges them gives away only their own password."""
    forwarded = request.headers.get("Forwarded", "").lower().replace('"', "")
    says_so = request.headers.get("X-Forwarded-Proto") == "https" or "proto=https" in forwarded
    return says_so and requested_host() in settings().allowed_names


def _is_encrypted() -> bool:
    return request.is_secure or _came_through_tls_proxy()


def _check_connection() -> Response | None:
    if _is_encrypted() or settings().may_be_plain(request.remote_addr or ""):
        return None
    if not settings().offers_tls:
        abort(403, _("This rig serves only its own Wi-Fi: join that network."))
    if request.method not in ("GET", "HEAD"):
        abort(403, _("This connection is not encrypted, so nothing was done: open the page again."))
    return redirect(request.url.replace("http://", "https://", 1), 303)


class _Sessions(SecureCookieSessionInterface):
    """A cookie that came encrypted is never sent in clear, nor replaced by one that was."""

    def get_cookie_secure(self, app: Flask) -> bool:
        return _is_encrypted()

    def get_cookie_name(self, app: Flask) -> str:
        return ("__Host-" if _is_encrypted() else "") + super().get_cookie_name(app)
