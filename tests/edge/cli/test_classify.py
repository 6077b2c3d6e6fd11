import numpy as np
import pytest
from PIL import Image

from edge.imaging.crops import crop_nucleus
from edge.imaging.synthetic import UM_PER_PX
from edge.screening.screener import Screener


@pytest.fixture
def cells(tmp_path, smears):
    folder = tmp_path / "cells"
    folder.mkdir()
    for smear in smears:
        for cell in smear.cells:
            crop = crop_nucleus(smear.pixels, cell.x, cell.y, 30, UM_PER_PX)
            kind = "large" if cell.abnormal else "small"
            Image.fromarray(crop).save(folder / f"{kind}_{cell.x}_{cell.y}.png")
    return folder


def test_large_dark_nuclei_rank_higher_and_nothing_is_stored(edge_screen, cells, data_folder):
    lines = edge_screen("classify", cells, "--um-per-px", UM_PER_PX, "--json").lines
    assert [line["source"] for line in lines] == sorted(map(str, cells.iterdir()))
    scores = np.array([line["abnormality"] for line in lines])
    large = np.array(["/large_" in line["source"] for line in lines])
    assert np.median(scores[large]) > np.median(scores[~large]) + 0.3
    assert {line["type"] for line in lines} == {"cell"}
    assert not data_folder.exists()


def test_a_cell_is_judged_as_it_is_in_its_frame(edge_screen, bundle, smears, tmp_path):
    """In one whose background is white already, since a lone cell's is left as it is."""
    pixels = smears[0].pixels.copy()
    pixels[-80:] = 255
    cell = Screener(bundle, all_models=True).screen(pixels, UM_PER_PX).cells[0]
    crop = crop_nucleus(pixels, cell.x, cell.y, 30, UM_PER_PX)
    Image.fromarray(crop).save(tmp_path / "cell.png")
    result = edge_screen("classify", tmp_path / "cell.png", "--um-per-px", UM_PER_PX, "--json")
    assert result.lines[0]["members"] == cell.members


def test_an_unreadable_image_is_named_and_the_rest_are_judged(edge_screen, cells):
    (cells / "a.png").write_text("not a picture")
    result = edge_screen("classify", cells, "--um-per-px", UM_PER_PX)
    assert result.status == 1
    assert "a.png" in result.err
    assert result.out.count(".png") == len(list(cells.iterdir())) - 1


def test_the_scale_is_never_guessed(edge_screen, cells):
    result = edge_screen("classify", cells)
    assert (result.status, result.out) == (2, "")
