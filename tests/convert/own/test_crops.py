"""Members of each kind of crop, from Keras files to a screened slide."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from convert.data.layouts import read_datasets
from convert.own.cuts import Crop, checked_cut
from edge.base.errors import ConversionError
from edge.bundle.files import load_bundle
from edge.imaging.crops import window
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.station.station import Station
from tests.support.labelled_data import label_of, write_slides
from tests.support.own_models import trained_model

SCALE = "--um-per-px", UM_PER_PX
GUIDE = Path(__file__).parents[3] / "docs/engineer.md"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """`cells` in boxes of many sizes, `fields` in class folders, and models of each."""
    root, rng = tmp_path_factory.mktemp("whole"), np.random.default_rng(0)
    for number in range(10):
        smear = draw_smear(900, 800, 300 + number, 0.5)
        for cell in smear.cells:
            width, height = rng.integers(*(90, 120) if cell.abnormal else (160, 220), 2).tolist()
            left, top = (rng.uniform(0.35, 0.65, 2) * (width, height)).astype(int).tolist()
            (folder := root / "cells" / label_of(cell)).mkdir(parents=True, exist_ok=True)
            box = window(smear.pixels, cell.x - left, cell.y - top, width, height)
            Image.fromarray(box).save(folder / f"field{number}_{cell.x}_{cell.y}.png")
    slides = {
        f"{name}/{name}{n}": [
            draw_smear(640, 560, 400 + 40 * share + 2 * n + m, share) for m in (0, 1)
        ]
        for share, name in enumerate(("NILM", "HSIL"))
        for n in range(5)
    }
    write_slides(root / "fields", slides)
    for kind in ("cells", "fields"):
        data = read_datasets([root / kind])
        trained_model(data, 48, "softmax").save(root / f"{kind}.keras")
    return root


def flags_by_truth(frames, smears):
    found = {True: [], False: []}
    for frame, smear in zip(frames, smears, strict=False):
        for cell in frame["cells"]:
            near = min(smear.cells, key=lambda c: np.hypot(c.x - cell["x"], c.y - cell["y"]))
            found[near.abnormal].append(cell["flagged"])
    return np.mean(found[True]), np.mean(found[False])


def test_the_guides_five_commands_go_from_keras_files_to_a_screened_slide(
    whole, frames, smears, edge_convert, edge_screen
):
    section = GUIDE.read_text().split("## From your own Keras models")[1].split("\n## ")[0]
    lines = re.findall(r"^    (edge-.*)", section.replace("\\\n", ""), re.MULTILINE)
    for name in ("cells", "fields"):
        shutil.copytree(whole / name, name)
    shutil.copytree(frames, "photos")
    for name, side in (("a.keras", 32), ("b.keras", 40), ("c.h5", 48)):
        trained_model(read_datasets([Path("cells")]), side, "softmax").save(name)
    assert len(lines) == 5
    for line in lines:
        program, *arguments = shlex.split(re.sub(r"(?<=--um-per-px )\S+", str(UM_PER_PX), line))
        result = {"edge-convert": edge_convert, "edge-screen": edge_screen}[program](*arguments)
        assert result.status == 0, result.err

    *screened, slide = edge_screen("show", "S1", "--json").lines
    assert slide["bundle"] == load_bundle(Path("bundle")).identity
    assert list(screened[0]["cells"][0]["members"])[:1] == ["a"]
    abnormal, normal = flags_by_truth(screened, smears)
    assert abnormal > 0.7 > 0.15 > normal
    assert "not tried on fields" in Path("bundle-report.html").read_text()


def test_members_of_whole_fields_give_a_gallery_of_fields(
    whole, edge_convert, edge_screen, data_folder
):
    data = "--data", whole / "fields", *SCALE, "--pixels", "0..1"
    result = edge_convert("convert", whole / "fields.keras", *data, "--crop", "field", "--out", "b")
    assert result.status == 0, result.err
    assert "slides of known class" in Path("b-report.html").read_text()

    halves = [draw_smear(640, 560, 500 + share, share).pixels for share in (0, 1)]
    Image.fromarray(np.hstack(halves)).save("both.png")
    frame, slide = edge_screen(
        "run", "both.png", "--slide", "S", *SCALE, "--bundle", "b", "--json"
    ).lines
    verdicts = {(cell["x"] > 640, cell["flagged"], cell["abnormality"]) for cell in frame["cells"]}
    assert [verdict[:2] for verdict in sorted(verdicts)] == [(False, False), (True, True)]
    assert slide["squamous_count"] > 4

    review = Station(data_folder).review
    first, second = review.gallery("S").first_screen
    assert [review.cells(tile.cells)[0].cell.x > 640 for tile in (first, second)] == [True, False]
    Path("tile.jpg").write_bytes(review.judged_picture(first.cells[0]))
    shown = np.asarray(Image.open("tile.jpg"), float)[40:600]
    assert np.abs(shown - halves[1]).mean() < 6


@pytest.mark.parametrize(
    ("images", "stated", "remedy"),
    [
        ("cells", ("--default-finder", "--crop-px", 90, *SCALE), "need --crop cell"),
        ("cells", ("--crop", "field", *SCALE), "need --crop cell"),
        ("fields", ("--crop", "cell", *SCALE), "need --crop field"),
        ("squares", ("--crop", "cell", *SCALE), "need --crop nucleus"),
        ("squares", ("--crop", "nucleus", "--crop-px", 200, *SCALE), "only 96 wide"),
        ("squares", ("--crop", "nucleus", "--um-per-px", 3 * UM_PER_PX), "far too large"),
        ("cells", ("--crop", "cell", "--um-per-px", UM_PER_PX / 3), "far too small"),
        ("squares", ("--crop", "nucleus"), "never guessed"),
    ],
)
def test_a_misfit_is_refused(whole, labelled, edge_convert, images, stated, remedy):
    data = labelled / "cells" if images == "squares" else whole / images
    result = edge_convert("convert", whole / "cells.keras", "--data", data, *stated, "--out", "b")
    assert (result.status > 0, remedy in result.err, Path("b").exists()) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "scale", "kind"),
    [
        ("cric-cells", 0.228, "nucleus"),
        ("sipakmed", 0.177, "cell"),
        ("herlev", 0.201, "cell"),
        ("lbc", 0.47, "field"),
    ],
)
def test_real_sets_pass_only_as_what_they_are(real_data, name, scale, kind):
    data = read_datasets([real_data / name], [scale])
    assert checked_cut(data, Crop(kind), None)
    for other in set(Crop) - {kind}:
        with pytest.raises(ConversionError, match=f"need --crop {kind}"):
            checked_cut(data, other, None)
    with pytest.raises(ConversionError, match="far too large"):
        checked_cut(read_datasets([real_data / name], [2.2 * scale]), Crop(kind), None)


def test_folders_of_fields_are_measured_as_fields_and_slides(whole, edge_convert):
    (figures,) = edge_convert("evaluate", "shipped", whole / "fields", *SCALE, "--json").lines
    fields, slides = figures["diagnosed_fields"], figures["slides"]
    assert (figures["cells"], fields["count"], slides["count"]) == (None, 20, 10)
    assert min(fields["auc"], slides["auc"], slides["abnormal_alerted"]["share"]) > 0.9
    assert "never guessed" in edge_convert("evaluate", "shipped", whole / "fields").err


def test_whole_cells_are_cut_around_their_nuclei_for_members_of_nuclei(whole, edge_convert):
    result = edge_convert("evaluate", "shipped", whole / "cells", *SCALE)
    assert "darkest spot" in result.out
    assert float(re.search(r"AUC ([\d.]+)", result.out)[1]) > 0.95
