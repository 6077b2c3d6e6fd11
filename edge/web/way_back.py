"""The page that a person was on, for an error page to lead back to."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from flask import current_app, request, url_for
from werkzeug.exceptions import HTTPException

from edge.web.context import whole_number


def way_back() -> str | None:
    """Only ever one of this application's pages, and never the one that has just failed."""
    with suppress(ValueError, HTTPException):
        was = urlsplit(request.referrer or "")
        if was.netloc != request.host:
            return None
        endpoint, values = current_app.url_map.bind("").match(was.path, "GET")
        page = url_for(endpoint, **values) + (f"?{was.query}" if was.query else "")
        if request.method != "GET" or page != request.full_path.removesuffix("?"):
            return page
    return None


def wanted_page() -> str | None:
    """The page to go on to, if it is one of ours."""
    wanted = request.args.get("next", "")
    ours = re.fullmatch(r"/([a-z][\w/.-]*)?(\?[\w%=&+.-]*)?", wanted, re.ASCII)
    return wanted if ours else None


def back_to_scan() -> str:
    """To the `slide` that waits to be resumed, or else to the start of a scan."""
    if "slide" in request.args:
        return url_for("scan.show", slide_id=whole_number(request.args["slide"]))
    return url_for("scan.start")
