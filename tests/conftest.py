import csv
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from PIL import Image

from benchmarks.released import KEY
from edge.base.i18n import Language, use_language
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.cli.main import main
from edge.imaging.synthetic import draw_smear
from edge.screening.screener import Screener
from edge.store.keys import Keyring, Keys

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


REAL_DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass
class Call:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(scope="session")
def call():
    """Run a command in this process. An exception that would be a traceback fails the test."""

    def call(command, *arguments):
        result = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
        return Call(result.exit_code, result.stdout, result.stderr)

    return call


@pytest.fixture
def edge_screen(call):
    return lambda *arguments: call(main, *arguments)


@pytest.fixture(autouse=True)
def usual_csv_limit():
    """SciPy's ARFF reader lifts Python's limit on a field for the whole process."""
    csv.field_size_limit(131_072)


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    folder = tmp_path / "data-folder"
    monkeypatch.setenv("EDGE_SCREEN_DATA", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return folder


@pytest.fixture(autouse=True)
def in_english():
    yield
    use_language(Language())


@pytest.fixture
def no_key():
    """For a test in which a data folder has only the keys that it is given."""


@pytest.fixture(autouse=True)
def programme_key(request, monkeypatch):
    """Every data folder is of one programme, as if `key use` had been run for each."""
    if "no_key" not in request.fixturenames:
        ring = Keys.ring
        monkeypatch.setattr(
            Keys, "ring", lambda keys: ring(keys) if ring(keys).all else Keyring(KEY)
        )


@pytest.fixture(scope="session")
def bundle():
    return load_bundle(DEFAULT_BUNDLE)


@pytest.fixture(scope="session")
def screener(bundle):
    return Screener(bundle)


@pytest.fixture(scope="session")
def smears():
    return [draw_smear(800, 640, seed, abnormal_share=0.3) for seed in range(3)]


@pytest.fixture
def frames(tmp_path, smears):
    folder = tmp_path / "frames"
    folder.mkdir()
    for name, smear in zip("abc", smears, strict=True):
        Image.fromarray(smear.pixels).save(folder / f"{name}.png", compress_level=1)
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("needs real Pap smear images in ../shared/data")
    return REAL_DATA
