import subprocess
import sys
from pathlib import Path

import pytest

from edge.bundle.files import DEFAULT_BUNDLE
from tests.support.labelled_data import cell_tree, field_tree, write_cells

CALLS = [
    ("train", "a", "b", "--out", "run"),
    ("convert", "model.keras", "--data", "a", "--data", "b", "--out", "bundle"),
    ("evaluate", DEFAULT_BUNDLE, "a", "b"),
    ("cross-validate", "a", "b"),
    ("fmmn-study", "a", "b"),
]


@pytest.mark.parametrize("option", ["--um-per-px", "--lab"])
@pytest.mark.parametrize("command", CALLS)
def test_three_values_for_two_folders_are_a_wrong_call(edge_convert, command, option):
    result = edge_convert(*command, *(option, 0.25) * 3)
    assert result.status == 2
    assert f"{option} is given 3 times for 2 folders" in result.err


@pytest.mark.parametrize("scales", [(), ("--um-per-px", 0.25, "--um-per-px", 250)])
def test_an_unknown_or_impossible_scale_is_refused(edge_convert, tmp_path, scales):
    field_tree(tmp_path / "a", "field1"), cell_tree(tmp_path / "b", "slide1")
    result = edge_convert(*CALLS[0], *scales)
    assert (result.status, "--um-per-px" in result.err) == (2, True)


def test_the_pairing_is_shown_and_a_guess_about_shared_names_is_said(edge_convert, smears):
    write_cells(Path("a"), smears[:1]), write_cells(Path("b"), smears[1:2], 0.5)
    call = *CALLS[2], "--um-per-px", 0.25, "--um-per-px", 0.5, "--json"
    guessed, told = edge_convert(*call), edge_convert(*call, "--lab", "north")
    assert "b: 0.5 µm per pixel, laboratory b." in guessed.err
    assert ("such as field0" in guessed.err, "such as" in told.err) == (True, False)
    assert [result.lines[0]["cells"]["groups"] for result in (guessed, told)] == [2, 1]


def test_tensorflow_is_not_imported_before_a_call_has_been_checked():
    script = (
        "import sys; from click.testing import CliRunner; from convert.cli.main import main;"
        f"calls = {[[*map(str, call)] for call in CALLS]};"
        "print([CliRunner().invoke(main, call).exit_code for call in calls],"
        " 'tensorflow' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[3])
    assert printed.decode().strip() == "[2, 2, 2, 2, 2] False"
