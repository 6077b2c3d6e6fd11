"""The reviewer's map of a whole deposit, against that of a small scan.

    python -m benchmarks.slide_map [--area-mm2 314] [--keep FOLDER]
    python -m benchmarks.slide_map --data FOLDER --barcode ID

The first form writes a synthetic deposit to a store, and the second takes a stored slide, to which
it adds nothing. Each slide gets a newly started `edge-screen serve`, and Chromium at 800×480. It
needs Linux, for the server's peak memory. The exit status is 1 if that is over 400 MB.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.stored_slides import add_slide, deposit
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.imaging.map_tiles import TILE_PX
from edge.station.review import Review
from edge.store.store import Store

MOST_MB = 400
SMALL_MM2 = 6.3
# Three frames of a 60 Hz screen: a hitch that a person sees.
LONG_FRAME_MS = 50
PATIENCE_MS = 600_000
_RECORD_FRAMES = """() => {
  const times = (window.frameTimes = []);
  requestAnimationFrame(function note(at) {
    times.push(at);
    if (times === window.frameTimes) requestAnimationFrame(note);
  });
}"""

Figures = dict[str, float]


@contextmanager
def served(folder: Path) -> Iterator[tuple[str, int]]:
    """Its address, and its process's number."""
    command = [sys.executable, "-m", "edge", "serve", "--port=0", "--threads=1"]
    environment = os.environ | {"EDGE_SCREEN_DATA": str(folder)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            found = re.search(r"http://[\d.:]+", server.stdout.readline() if server.stdout else "")
            yield found[0] if found else sys.exit("The server did not start."), server.pid
        finally:
            server.terminate()


def fetch(address: str) -> bytes:
    with build_opener(ProxyHandler({})).open(address) as response:
        return bytes(response.read())


def median_ms(addresses: list[str]) -> float:
    times = []
    for address in addresses:
        start = time.perf_counter()
        fetch(address)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def first_view(page: Page, site: str, slide_id: int) -> Figures:
    start = time.perf_counter()
    page.goto(f"{site}/slides/{slide_id}/map")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached(timeout=PATIENCE_MS)
    figures = {"first view: outline and flags, s": time.perf_counter() - start}
    figures["worklist while tiles are drawn, ms"] = median_ms([f"{site}/"] * 9)
    wait_for_tiles(page)
    return figures | {"first view: every field, s": time.perf_counter() - start}


def wait_for_tiles(page: Page) -> None:
    expect(page.locator(".leaflet-layer[aria-busy=false]")).to_be_attached(timeout=PATIENCE_MS)


def panning(page: Page, name: str) -> Figures:
    """A finger drags it round a square twice, while new tiles arrive."""
    wait_for_tiles(page)
    touch = page.context.new_cdp_session(page)
    page.evaluate(_RECORD_FRAMES)
    for across, down in [(1, 0), (1, 0), (0, 1), (0, 1), (-1, 0), (-1, 0), (0, -1), (0, -1)] * 2:
        for step in range(25):
            at = {"x": 380 + across * (step - 12) * 14, "y": 220 + down * (step - 12) * 10}
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [at]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    times = page.evaluate("window.frameTimes.splice(0)")
    frames = sorted(after - before for before, after in pairwise(times))
    return {
        f"panning {name}: 95th centile frame, ms": frames[int(0.95 * len(frames))],
        f"panning {name}: frames over {LONG_FRAME_MS} ms, %": 100
        * statistics.mean(frame > LONG_FRAME_MS for frame in frames),
    }


def requests(site: str, slide_id: int) -> Figures:
    """Tiles are at flags picked at random, at zooms that the first view has not drawn."""
    contents, figures = json.loads(fetch(f"{site}/slides/{slide_id}/map.json")), Figures()
    flags = random.Random(0).sample(contents["flags"], min(21, len(contents["flags"])))
    for zoom in (0, 2) if flags else ():
        side = TILE_PX / 2**zoom
        tiles = {f"{zoom}/{int(x // side)}/{int(y // side)}.jpg" for _id, x, y, _kind in flags}
        addresses = [f"{site}{contents['address']}/{tile}" for tile in sorted(tiles)]
        figures[f"a tile at {2.0**-zoom:g} µm a pixel, ms"] = median_ms(addresses)
    slide = f"{site}/slides/{slide_id}"
    figures["the gallery, first time, ms"] = median_ms([slide])
    pages = {"the gallery": [slide] * 5, "the fields": [f"{slide}/fields"] * 5}
    pages["the map's flags"] = [f"{slide}/map.json"] * 5
    pages["a cell"] = [f"{site}/cells/{flag[0]}" for flag in flags]
    return figures | {f"{name}, ms": median_ms(each) for name, each in pages.items() if each}


def measure(page: Page, folder: Path, barcode: str) -> Figures:
    slide = Review(Store(folder)).stored(barcode)
    figures: Figures = {"fields": slide.field_count, "cells": slide.slide.cell_count}
    figures["flags"] = slide.slide.flagged_count
    with served(folder) as (site, process):
        figures |= first_view(page, site, slide.id)
        figures["worklist at rest, ms"] = median_ms([f"{site}/"] * 9)
        figures |= requests(site, slide.id)
        for name, presses in (("far", 2), ("near", 9)):
            for _ in range(presses):
                page.get_by_role("button", name="Zoom in").tap()
                page.wait_for_timeout(400)
            figures |= panning(page, name)
        page.close()
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return figures | {"server's peak memory, MB": int(peak[0]) * 1024 / 1e6}


def write(folder: Path, barcode: str, area_mm2: float) -> None:
    """With a few marks, since a marked slide's pages have more to work out."""
    bundle = load_bundle(DEFAULT_BUNDLE)
    with (store := Store(folder)).connected():
        slide_id = add_slide(store, bundle, barcode, deposit(bundle, area_mm2))
        for cell in store.frames.ranking(slide_id)[:10]:
            store.reviews.mark(cell, bundle.manifest.abnormal[0], None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--area-mm2", type=float, default=314)
    parser.add_argument("--keep", type=Path, help="a new data folder for the large slide")
    parser.add_argument("--data", type=Path, help="a data folder that has the large slide")
    parser.add_argument("--barcode", default="large")
    options = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with TemporaryDirectory() as work, sync_playwright() as playwright:
        small, large = Path(work, "small"), options.data or options.keep or Path(work, "large")
        write(small, "small", SMALL_MM2)
        if not options.data:
            write(large, options.barcode, options.area_mm2)
        browser = playwright.chromium.launch(executable_path=chromium)
        few, many = (
            measure(
                browser.new_page(viewport={"width": 800, "height": 480}, has_touch=True), *slide
            )
            for slide in ((small, "small"), (large, options.barcode))
        )
    print(f"{'':44}{'small':>10}{'large':>10}{'ratio':>8}")
    for name, figure in many.items():
        ratio = f"{figure / few[name]:8.1f}" if few[name] else ""
        print(f"{name:44}{few[name]:10.1f}{figure:10.1f}{ratio}")
    sys.exit(many["server's peak memory, MB"] > MOST_MB)


if __name__ == "__main__":
    main()
