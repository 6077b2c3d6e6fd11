"""A store of reference slides that a site can quickly learn from."""

import shutil

import numpy as np
import pytest

from edge.bundle.files import load_bundle, save_bundle, seal
from edge.capture.setup import Setup
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.bethesda import Result
from edge.screening.screener import Screener
from edge.upkeep.learning.reference_cells import REFERENCE_FILE, Reference, ReferenceCells
from tests.support.stores import KEPT, open_store, scan_of


@pytest.fixture(scope="session")
def tiny_bundle():
    """It judges by darkness alone and will never be retrained."""
    tiny, abnormal = load_bundle(KEPT / "bundle"), np.arange(200) % 2 == 0
    darkness = np.random.default_rng(0).normal(0.5 + 0.25 * abnormal[:, None], 0.02, (200, 4))
    cells = ReferenceCells(darkness.astype(np.float32), np.where(abnormal, 0.99, 0.1), abnormal)
    return seal(tiny.manifest, {**tiny.files, REFERENCE_FILE: Reference(cells, cells).encode()})


@pytest.fixture
def installed(tiny_bundle, edge_screen, data_folder, tmp_path):
    save_bundle(tiny_bundle, tmp_path / "bundle")
    assert edge_screen("bundle", "install", tmp_path / "bundle").status == 0
    with open_store(data_folder) as store:
        yield store


def drawn(seed, abnormal=False):
    """The bundle flags many of the large nuclei. At this site only darker ones are abnormal."""
    pixels = draw_smear(1100, 900, seed, abnormal_share=0.6).pixels
    return np.uint8(255 * (pixels / 255) ** 1.5) if abnormal else pixels


def scan(store, screener, barcode, *fields):
    with scan_of(store, screener, barcode, Setup(UM_PER_PX)) as scanning:
        for at, pixels in enumerate(fields):
            scanning.add(f"field {at}", pixels, screener)
        scanning.finish()
    return store.slides.id_of(barcode)


@pytest.fixture(scope="session")
def archive_once(tmp_path_factory, tiny_bundle):
    folder, screener = tmp_path_factory.mktemp("archive") / "store", Screener(tiny_bundle)
    with open_store(folder) as store:
        for seed in range(7):
            fields = (drawn(seed + more, seed > 3) for more in (0, 10))
            number = scan(store, screener, f"R{seed}", *fields)
            store.diagnoses.record(number, Result.HSIL if seed > 3 else Result.NILM)
    return folder


@pytest.fixture
def archive(archive_once, data_folder, request):
    """R0 to R3 are normal, and R4 to R6 high-grade."""
    shutil.copytree(archive_once, data_folder)
    return request.getfixturevalue("installed")
