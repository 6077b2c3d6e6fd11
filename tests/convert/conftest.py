import numpy as np
import pytest
from safetensors.numpy import save_file

from convert.cli.main import main
from convert.data.layouts import read_datasets
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from tests.support.labelled_data import (
    COARSE_UM_PER_PX,
    write_cells,
    write_fields,
    write_masked,
    write_slides,
)


@pytest.fixture(scope="session")
def edge_convert(call):
    return lambda *arguments: call(main, *arguments)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Reports go to the working folder, and features to the cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """One laboratory's `fields` and `cells`, and another's `coarse` fields of the same names.

    Half of the cells were cut from those fields. There are `slides` and `masked` fields too.
    """
    root = tmp_path_factory.mktemp("labelled")
    smears = [draw_smear(720, 560, 100 + number, abnormal_share=0.5) for number in range(21)]
    write_cells(root / "cells", smears[:14])
    write_fields(root / "fields", smears[:7])
    write_fields(root / "coarse", smears[14:], COARSE_UM_PER_PX)
    healthy = {f"NILM/{n}": [draw_smear(720, 560, 200 + n, 0)] for n in range(3)}
    write_slides(root / "slides", healthy | {"HSIL/0": [draw_smear(1100, 900, 203, 1)]})
    write_masked(root / "masked", [draw_smear(720, 560, 204, 0.5)])
    return root


@pytest.fixture(scope="session")
def two_scales(labelled):
    return read_datasets([labelled / "fields", labelled / "coarse"], [UM_PER_PX, COARSE_UM_PER_PX])


@pytest.fixture(scope="session")
def narrow_weights(tmp_path_factory):
    """A folder with a random ResNet-18 of 8 channels, as layers take their width from weights."""
    rng, tensors = np.random.default_rng(0), {}

    def add(conv, norm, size, inputs=8):
        kernel = rng.normal(0, (1 / inputs) ** 0.5 / size, (8, inputs, size, size))
        tensors[f"{conv}.weight"] = kernel.astype(np.float32)
        for part, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            tensors[f"{norm}.{part}"] = np.full(8, value, np.float32)

    add("conv1", "bn1", 7, inputs=3)
    for at in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)):
        add(f"{at}.conv1", f"{at}.bn1", 3)
        add(f"{at}.conv2", f"{at}.bn2", 3)
        add(f"{at}.downsample.0", f"{at}.downsample.1", 1)
    folder = tmp_path_factory.mktemp("weights")
    save_file(tensors, folder / "resnet18.safetensors")
    return folder


@pytest.fixture(scope="session")
def train(edge_convert, labelled, narrow_weights):
    data = (
        *(labelled / "fields", "--um-per-px", UM_PER_PX),
        *(labelled / "cells", "--um-per-px", UM_PER_PX),
        *(labelled / "coarse", "--um-per-px", COARSE_UM_PER_PX),
        *("--slides", labelled / "slides", UM_PER_PX, "--masks", labelled / "masked", UM_PER_PX),
    )
    settings = "--backbones", "resnet18", "--weights", narrow_weights, "--epochs", 20
    return lambda out, *more: edge_convert("train", *data, "--out", out, *settings, *more)


@pytest.fixture(scope="session")
def trained(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert train(folder).status == 0
    return folder


@pytest.fixture(scope="session")
def converted(edge_convert, labelled, trained):
    """With the folders in another order and no scales, since the run knows each one's."""
    data = (f"--data={labelled / name}" for name in ("coarse", "cells", "fields"))
    slides = "--slides", labelled / "slides", UM_PER_PX
    result = edge_convert("convert", trained, *data, *slides, "--out", trained / "bundle")
    assert result.status == 0, result.err
    return trained / "bundle"
