import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from convert.cli.main import main
from edge.imaging.crops import crop_nucleus
from edge.imaging.synthetic import UM_PER_PX, draw_smear

HEADER = "image_id,image_filename,image_doi,cell_id,bethesda_system,nucleus_x,nucleus_y"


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
    """Drawn fields in CRIC's layout under `fields`, and their cells in class folders."""
    root, rows = tmp_path_factory.mktemp("labelled"), [HEADER]
    for folder in ("fields/images", "cells/HSIL", "cells/NILM"):
        (root / folder).mkdir(parents=True)
    for number in range(14):
        smear, name = draw_smear(720, 560, 100 + number, abnormal_share=0.5), f"field{number}"
        Image.fromarray(smear.pixels).save(root / f"fields/images/{name}.jpg", quality=92)
        for cell in smear.cells:
            label = "HSIL" if cell.abnormal else "NILM"
            rows.append(f"{number},{name}.jpg,,{len(rows)},{label},{cell.x},{cell.y}")
            crop = crop_nucleus(smear.pixels, cell.x, cell.y, 24, UM_PER_PX)
            Image.fromarray(crop).save(root / f"cells/{label}/{name}_{cell.x}_{cell.y}.png")
    (root / "fields/classifications.csv").write_text("\n".join(rows))
    return root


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
