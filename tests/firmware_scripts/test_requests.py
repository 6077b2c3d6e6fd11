"""What the kit's root side does when it is asked, and what it refuses."""

import hashlib
import sys

import pytest
from filelock import FileLock

from edge.base import kit_layout
from tests.support.root_side import PREVIOUS, rig_root

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a rig runs Linux")


@pytest.fixture
def rig():
    with rig_root() as rig:
        yield rig


def identity(kit):
    return hashlib.sha256((kit / "SHA256SUMS").read_bytes()).hexdigest()


def outcome(rig):
    rig.calls()
    return (rig.path / kit_layout.LAST_CHANGE).read_text().split()[0]


def test_anything_but_an_exact_request_is_refused_and_does_nothing(rig):
    lines = [
        "", "poweroff", "shutdown now", " shutdown", "clock", "clock 5", "clock 1900000000; id",
        "clock $(id)", "clock \uff11900000000", "zone ../calls", "zone Africa", "zone Mars/Olympus",
        "zone --help", "update abc /media/x", f"update {'a' * 64} media", "rollback ../x",
        f"update {'a' * 64} /{'x' * 2000}", "protect", "unprotect",
    ]  # fmt: skip
    assert {rig.send(f"{line}\n".encode()) for line in lines} == {"unknown"}
    assert rig.send(b"shutdown") == "unknown"
    assert rig.calls() == []


@pytest.mark.parametrize("works", [True, False])
def test_network_time_is_put_back_and_only_a_clock_that_was_set_is_vouched_for(rig, works):
    if not works:
        (rig.path / "broken-clock").touch()
    assert rig.send(b"clock 1900000000\n") == ("ok" if works else "failed")
    calls = [call.partition(" ")[2] for call in rig.calls() if call.startswith("timedatectl set")]
    assert (calls[0], calls[-1]) == ("set-ntp false", "set-ntp true")
    assert calls[1].startswith("set-time @190000000")
    assert (rig.path / "run/edge-screen-clock-set").exists() == works


def test_a_kit_is_run_from_a_private_copy_of_its_listed_files(rig):
    kit = rig.write_kit()
    (kit / "wheels/unlisted.whl").touch()
    assert rig.send(f"update {identity(kit)} {kit}\n".encode()) == "ok"
    assert rig.calls() == ["install.sh 700 ./SHA256SUMS ./VERSION ./install.sh ./wheels/a-1.whl"]
    assert (outcome(rig), (rig.path / "opt/edge-screen/incoming").exists()) == ("done", False)


@pytest.mark.parametrize(
    ("fault", "noted"),
    [
        ("swapped", "changed"),
        ("edited", "damaged"),
        ("pulled", "unreadable"),
        ("full", "no-room"),
        ("../../calls", "damaged"),
        ("wheels/../../escaped", "damaged"),
        ("/etc/hostname", "damaged"),
        ("SHA256SUMS", "damaged"),
    ],
)
def test_nothing_is_run_of_a_kit_that_is_not_the_one_shown(rig, fault, noted):
    shown = identity(kit := rig.write_kit())
    if fault == "swapped":
        rig.write_kit("3.0")
    elif fault == "edited":
        (kit / "wheels/a-1.whl").write_text("other")
    elif fault == "pulled":
        (kit / "wheels/a-1.whl").unlink()
    elif fault == "full":
        (rig.path / "spare-mb").write_text("999999999")
    else:
        with (kit / "SHA256SUMS").open("a") as listed:
            listed.write(f"{'0' * 64}  {fault}\n")
        shown = identity(kit)
    assert rig.send(f"update {shown} {kit}\n".encode()) == "ok"
    assert (outcome(rig), rig.calls()) == (noted, [])
    assert not (rig.path / "opt/edge-screen/escaped").exists()


def test_a_kit_must_be_on_a_stick(rig):
    elsewhere = rig.write_kit().rename(rig.path / "kit")
    (rig.stick / "link").symlink_to(elsewhere)
    for path in (elsewhere, rig.stick / "link", rig.stick / "../../kit", rig.stick / "gone"):
        assert rig.send(f"update {identity(elsewhere)} {path}\n".encode()) == "no-kit"


def test_the_power_stays_on_during_an_update_from_the_page_or_a_terminal(rig):
    with FileLock(rig.path / "run/admin.lock"):
        assert rig.send(b"shutdown\n") == "busy"
    rig.calls()
    (rig.path / "hold").touch()
    update = f"update {identity(kit := rig.write_kit())} {kit}"
    assert rig.send(f"{update}\n".encode()) == "ok"
    for line in ("shutdown", "restart", update, f"rollback {PREVIOUS}"):
        assert rig.send(f"{line}\n".encode()) == "busy"
    (rig.path / "hold").unlink()
    assert (outcome(rig), len(rig.calls())) == ("done", 1)


def test_a_read_only_system_takes_nothing_that_it_would_forget(rig):
    rig.make_read_only()
    update = f"update {identity(kit := rig.write_kit())} {kit}"
    for line in (update, f"rollback {PREVIOUS}", "zone Africa/Nairobi"):
        assert (rig.send(f"{line}\n".encode()), rig.calls()) == ("read-only", [])


def test_a_rollback_goes_only_to_the_named_release_and_only_if_it_reads_the_results(rig):
    assert rig.send(b"rollback 0.1-22222222\n") == "no-release"
    (rig.path / "outgrown").touch()
    assert rig.send(f"rollback {PREVIOUS}\n".encode()) == "ok"
    assert (outcome(rig), rig.calls()) == ("outgrown", [])
