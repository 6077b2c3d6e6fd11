import pytest

from edge.bundle.files import DEFAULT_BUNDLE


def test_its_recorded_figures_are_what_real_unseen_cells_give(edge_convert, real_data, bundle):
    data = real_data / "cric", real_data / "cric-cells"
    (line,) = edge_convert("evaluate", DEFAULT_BUNDLE, *data, "--um-per-px", 0.228, "--json").lines
    recorded = bundle.manifest.measured["test"]
    assert line["cells"]["cells"] == recorded["cells"]["cells"]
    for kind, figures in {
        "cells": ("auc", "sensitivity"),
        "fields": ("f1", "abnormal_found"),
    }.items():
        for figure in figures:
            assert line[kind][figure] == pytest.approx(recorded[kind][figure], abs=0.015)
