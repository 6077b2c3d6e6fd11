from dataclasses import replace

import numpy as np

from convert.data.datasets import Dataset
from convert.tuning import triage
from convert.tuning.accepted_fields import locate_in_accepted
from edge.bundle.files import seal
from edge.screening.screener import Screener


def test_triage_clears_normal_cells_and_no_high_grade_one(two_scales, screener, monkeypatch):
    data = Dataset(fields=two_scales.fields[4:10])
    fields = locate_in_accepted(screener, data.fields)
    assert triage.fit_triage(screener, (), fields) is None
    monkeypatch.setattr(triage, "LEAST_CELLS", 5)
    fitted = triage.fit_triage(screener, (), fields)
    cleared = fitted.scores(triage.triage_logits(screener, (), fields)) < fitted.clear_below
    assert set(np.array(data.labels)[cleared]) == {"NILM"}


def test_with_no_field_to_set_it_on_there_is_no_triage(screener):
    assert triage.fit_triage(screener, (), ()) is None


def test_merging_the_classes_keeps_triage_short_of_high_grade_cells(two_scales, screener):
    fields = two_scales.fields[:2]
    merged = (
        Dataset(fields=fields)
        .two_class(["HSIL"])
        .relabelled({"abnormal": "LSIL", "normal": "NILM"}.get)
    )
    mild = Dataset(fields=fields).relabelled({"HSIL": "LSIL", "NILM": "NILM"}.get)
    bold = replace(screener.bundle.manifest.triage, clear_below=0.999)
    manifest = replace(screener.bundle.manifest, flag_threshold=1, triage=bold)
    careless = Screener(seal(manifest, screener.bundle.files))
    guarded, plain = (
        triage.safe_triage(careless, (), locate_in_accepted(careless, data.fields), 1).clear_below
        for data in (merged, mild)
    )
    assert guarded < plain
