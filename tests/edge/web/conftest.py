"""The real server in a process of its own, on loopback, and Chromium to drive it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.released import KEY
from edge.store.keys import Keys
from tests.support.browser import PATIENCE_MS, TOUCH_SCREEN
from tests.support.stores import ROOT


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Each is another browser. A script's error, a dialog or a request elsewhere fails the test."""
    contexts, faults = [], []

    def new_page(viewport=TOUCH_SCREEN):
        contexts.append(context := browser.new_context(viewport=viewport, has_touch=True))
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        local = ("http://127.0.0.1:", "data:", "file:")
        context.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        return context.new_page()

    yield new_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def serve(request):
    servers = []

    def serve(*options, **environment):
        if "no_key" not in request.fixturenames:
            Keys(Path((os.environ | environment)["EDGE_SCREEN_DATA"])).use(KEY)
        command = [sys.executable, "-m", "edge", "serve", "--port=0", "--threads=1", *options]
        server = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=os.environ | environment,
        )
        servers.append(server)
        return server, re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]

    yield serve
    for server in servers:
        server.kill()
        server.communicate()
