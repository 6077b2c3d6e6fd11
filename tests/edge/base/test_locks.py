import signal
import subprocess
import sys

import pytest

from edge.base.errors import CallError
from edge.base.locks import is_being_scanned, slide_lock
from tests.support.stores import ROOT

HOLDER = """
import pathlib, sys
from edge.base.locks import slide_lock
with slide_lock(pathlib.Path(sys.argv[1]), 1, "S1"):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_lock_keeps_others_out_until_its_process_is_killed(data_folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, data_folder], cwd=ROOT, **pipes) as holder:
        holder.stdout.readline()
        assert (is_being_scanned(data_folder, 1), is_being_scanned(data_folder, 2)) == (
            True,
            False,
        )
        with pytest.raises(CallError, match="being scanned"), slide_lock(data_folder, 1, "S1"):
            pass
        holder.send_signal(signal.SIGTERM)
        holder.wait()
    assert not is_being_scanned(data_folder, 1)


def test_asking_about_a_lock_does_not_release_it(data_folder):
    with slide_lock(data_folder, 1, "S1"):
        assert [is_being_scanned(data_folder, 1) for _ in range(3)] == [True] * 3
