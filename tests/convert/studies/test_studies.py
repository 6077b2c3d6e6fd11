import json
from pathlib import Path

import keras
import numpy as np
import pytest
from scipy.io import arff

from convert.data.layouts import read_datasets
from convert.studies.cells import StudyCells


@pytest.fixture
def study(edge_convert, labelled, narrow_weights):
    backbone = "--backbones", "resnet18", "--weights", narrow_weights
    return lambda name, *more: edge_convert(name, labelled / "cells", *backbone, *more)


def test_every_cell_is_tested_once_and_never_beside_its_group(labelled):
    cells = StudyCells.of(read_datasets([labelled / "cells"]), ("HSIL",), "group")
    folds = [cells.fold(test, seed=0) for test in cells.test_sets(5, seed=0)]
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(cells.labels)))
    for fold in folds:
        groups = [set(cells.units[at]) for at in (fold.fitting, fold.validation, fold.test)]
        assert sum(map(len, groups)) == len(set.union(*groups)) == 14


def test_cross_validation_reports_every_method_and_computes_features_once(study):
    first = study("cross-validate", "--recipe", "mid-level", "--json", "--report", "page.html")
    result = first.lines[0]["result"]
    assert list(result["methods"])[:5] == [
        *("resnet18", "fuzzy rank", "majority vote", "average", "weighted average")
    ]
    for method in result["methods"].values():
        assert len(method["folds"]) == 5
        assert method["mean"]["accuracy"] > 90
        assert np.sum(method["confusion"]) == result["cells"]
    assert json.loads(Path("page.json").read_text()) == first.lines[0]
    assert "McNemar" in Path("page.html").read_text()

    again = study("cross-validate", "--recipe", "mid-level", "--split-by", "image", "--folds", 2)
    assert ("Computing the features" in first.err, "Computing" in again.err) == (True, False)
    assert "2 folds by image" in again.out


def test_the_fmmn_study_sweeps_theta_and_writes_arff_for_own_features_too(study):
    stack = [keras.layers.Flatten(), keras.layers.Dense(6, "relu"), keras.layers.Dense(10)]
    keras.Sequential([keras.Input((8, 8, 3)), *stack]).save("alexnet.keras")
    options = "--model", "alexnet.keras", "--pixels", "0..1", "--input-px", 64, "--arff", "arff"
    own, resnet = study("fmmn-study", *options, "--json").lines[0]["results"]
    assert [row["theta"] for row in resnet["fmmn"]] == pytest.approx(np.linspace(0, 1, 11))
    assert resnet["fmmn"][0]["hyperboxes"] == resnet["training_cells"]
    assert resnet["classifiers"]["logistic regression"]["accuracy"] > 80
    rows, header = arff.loadarff("arff/alexnet-2-class-test.arff")
    assert (len(rows), len(header.names())) == (own["test_cells"], 7)
