import pytest

from convert.data.layouts import read_datasets
from convert.evaluation.evaluate import evaluate
from edge.bundle.files import load_bundle
from edge.imaging.synthetic import UM_PER_PX
from edge.upkeep.learning.reference_cells import reference_of
from tests.support.labelled_data import COARSE_UM_PER_PX, write_fields


def test_trained_models_screen_frames(converted, edge_screen, frames):
    assert load_bundle(converted).manifest.measured["test"]["cells"]["auc"] > 0.9
    call = "run", frames, "--slide", "S", "--bundle", converted, "--um-per-px", UM_PER_PX, "--json"
    assert edge_screen(*call).lines[-1]["cell_count"] > 10


@pytest.mark.parametrize("scale", [UM_PER_PX, COARSE_UM_PER_PX])
def test_a_bundle_from_data_at_two_scales_finds_new_nuclei_at_each(
    converted, smears, tmp_path, scale
):
    data = read_datasets([write_fields(tmp_path / "new", smears, scale)], [scale])
    figures = evaluate(load_bundle(converted), data).figures
    assert figures.fields.f1 > 0.5
    assert figures.cells.auc > 0.9


def test_each_reference_cell_has_its_own_score(converted):
    reference = reference_of(load_bundle(converted))
    normal = reference.learnt[~reference.learnt.abnormal]
    for cells in (reference.learnt, reference.tested):
        assert cells.scores[cells.abnormal].mean() > normal.scores.mean() + 0.1
