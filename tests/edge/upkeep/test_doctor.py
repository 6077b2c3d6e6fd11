import json
import os
import shutil
import subprocess
import sys
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from edge.bundle import interpreter
from edge.bundle.files import DEFAULT_BUNDLE
from edge.capture.rigs import CameraRig
from edge.store.installed_bundles import bundle_in_use
from edge.store.store import Store
from edge.upkeep.doctor import board, examination, microscope, models, storage, time_of_day
from edge.upkeep.doctor.finding import Level
from tests.support.pages import rewrite
from tests.support.stores import open_store

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a rig runs Linux")

DATA = "/srv/edge screen"
CARD = "1 0 179:2 / / rw,noatime shared:1 - ext4 /dev/mmcblk0p2 rw\n"
OVERLAY = "1 0 0:21 / / rw shared:1 - overlay overlayroot rw,lowerdir=/media/root-ro\n"
DISK = "2 1 8:1 / /srv/edge\\040screen rw - ext4 /dev/sda1 rw\n"
COVERED_DISK = "3 2 0:22 / /srv/edge\\040screen rw - overlay /media/root-ro/srv rw\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """A Raspberry Pi's sensors, as the kernel and vcgencmd present them."""
    system = tmp_path / "system"
    monkeypatch.setattr(examination, "SYSTEM", system)
    monkeypatch.setenv("PATH", str(system / "bin"))

    def set_up(celsius=50, throttled="throttled=0x0"):
        write(system / "sys/firmware/devicetree/base/model", "Raspberry Pi 5 Model B Rev 1.0\0")
        write(system / "sys/class/thermal/thermal_zone0/temp", f"{celsius * 1000}\n")
        write(system / "bin/vcgencmd", f"#!/bin/sh\necho {throttled}\n")
        (system / "bin/vcgencmd").chmod(0o755)
        return system

    return set_up


@pytest.fixture
def doctor(edge_screen):
    def run():
        call = edge_screen("doctor", "--json")
        assert call.status == any(line["level"] == "failed" for line in call.lines)
        assert all(line["remedy"] for line in call.lines if line["level"] in {"warning", "failed"})
        return {line["check"]: line for line in call.lines}

    return run


@pytest.mark.parametrize(
    ("celsius", "bits", "temperature", "power"),
    [
        (50, "0x0", "ok", "ok"),
        (72, "0x0", "warning", "ok"),
        (80, "0x20002", "failed", "ok"),
        (50, "0x60000", "warning", "ok"),
        (50, "0x50000", "ok", "warning"),
        (50, "0x50005", "ok", "failed"),
        (50, "error", "ok", "warning"),
    ],
)
def test_heat_and_low_voltage_are_told_apart(pi, celsius, bits, temperature, power):
    system = pi(celsius, f"throttled={bits}")
    assert board.check_temperature(system).level == temperature
    assert board.check_power(system).level == power


def test_what_cannot_be_measured_is_not_called_ok(tmp_path):
    assert board.check_temperature(tmp_path).level is Level.SKIPPED
    assert board.check_power(tmp_path).level is Level.SKIPPED
    assert storage.check_persistence(tmp_path, tmp_path).level is Level.SKIPPED


@pytest.mark.parametrize(
    ("mounts", "next_boot", "level"),
    [
        (CARD, "", "ok"),
        (OVERLAY, "", "failed"),
        (OVERLAY + DISK, "overlayroot=tmpfs:recurse=0 rootwait", "ok"),
        (OVERLAY + DISK + COVERED_DISK, "", "failed"),
        (CARD + "2 1 0:30 / /srv rw - tmpfs tmpfs rw\n", "", "failed"),
        (CARD + "2 1 0:30 / /srv/edge rw - tmpfs tmpfs rw\n", "", "ok"),
        (CARD + "2 1 254:0 / /srv rw - ext4 /dev/zram1 rw\n", "", "failed"),
        (CARD + DISK, "overlayroot=tmpfs rootwait", "failed"),
        (CARD, "overlayroot=tmpfs:recurse=0 rootwait", "failed"),
    ],
)
def test_a_data_folder_that_a_reboot_would_empty_is_noticed(tmp_path, mounts, next_boot, level):
    write(tmp_path / "proc/self/mountinfo", mounts)
    write(tmp_path / "boot/firmware/cmdline.txt", next_boot)
    assert storage.check_persistence(tmp_path / DATA, tmp_path).level == level


def test_this_machines_own_mounts_are_understood(tmp_path):
    with open("/proc/self/mountinfo") as mounts:
        assert storage.mount_of(PurePosixPath("/proc/self"), mounts.read()).kind == "proc"
    assert storage.check_persistence(tmp_path / "/tmp/data", tmp_path / "/").level is Level.FAILED


@pytest.mark.parametrize(("free_gb", "level"), [(0.5, "failed"), (3, "warning"), (30, "ok")])
def test_free_space(data_folder, monkeypatch, free_gb, level):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_gb * 1e9))
    assert storage.check_space(Store(data_folder)).level == level


def test_a_new_pi_without_a_camera_is_told_what_to_do_and_nothing_is_made(pi, doctor, data_folder):
    pi()
    found = doctor()
    assert [found[name]["level"] for name in ("camera", "calibration")] == ["failed", "warning"]
    assert "edge-screen calibrate" in found["calibration"]["remedy"]
    assert {found[name]["level"] for name in ("interpreter", "bundle", "data-folder")} == {"ok"}
    assert not data_folder.exists()


def test_a_laptop_needs_no_camera(tmp_path):
    assert microscope.check_camera(CameraRig(), tmp_path).level is Level.WARNING


def test_a_damaged_bundle_and_store_do_not_stop_the_other_checks(
    pi, doctor, edge_screen, data_folder
):
    pi()
    edge_screen("bundle", "install", DEFAULT_BUNDLE)
    next(bundle_in_use(data_folder).glob("*.tflite")).write_bytes(b"")
    (data_folder / "results.sqlite").write_text("not a database" * 100)
    found = doctor()
    levels = [found[name]["level"] for name in ("bundle", "xnnpack", "calibration", "power")]
    assert levels == ["failed", "skipped", "failed", "ok"]


def test_a_data_folder_that_is_a_file_is_reported(edge_screen, data_folder):
    data_folder.write_text("")
    call = edge_screen("doctor")
    assert (call.status, "failed   data-folder" in call.out) == (1, True)


def test_models_that_run_without_xnnpack_are_noticed(data_folder, monkeypatch):
    litert = pytest.importorskip("ai_edge_litert.interpreter")
    assert models.check_xnnpack(data_folder).level is Level.OK
    plain = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    monkeypatch.setattr(
        interpreter,
        "interpreter_class",
        lambda: lambda **given: litert.Interpreter(**given, experimental_op_resolver_type=plain),
    )
    assert models.check_xnnpack(data_folder).level is Level.WARNING


def test_a_broken_interpreter_is_a_finding_and_no_traceback(tmp_path):
    write(tmp_path / "ai_edge_litert/__init__.py", "raise ImportError('wrong ELF class')")
    done = subprocess.run(
        [sys.executable, "-m", "edge", "doctor", "--json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        cwd=DEFAULT_BUNDLE.parents[1],
        capture_output=True,
    )
    found = {line["check"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert (done.returncode, done.stderr) == (1, b"")
    assert "wrong ELF class" in found["interpreter"]["remedy"]


def test_a_clock_that_nothing_set_or_that_went_back_is_doubted(
    edge_screen, frames, data_folder, monkeypatch
):
    edge_screen("run", frames / "a.png", "--slide", "S", "--um-per-px", 0.25)
    for trusted, level in ((False, Level.WARNING), (True, Level.OK)):
        monkeypatch.setattr(time_of_day, "clock_is_trusted", lambda trusted=trusted: trusted)
        assert time_of_day.check_clock(Store(data_folder)).level is level
    with open_store(data_folder) as db:
        rewrite(db, "UPDATE slides SET started_at = '2999-01-01T00:00:00Z'")
    assert "2999-01-01" in time_of_day.check_clock(Store(data_folder)).detail
