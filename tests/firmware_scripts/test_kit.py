"""The kit's parts that can be tried without root. firmware_scripts/check_*.sh try the whole."""

import configparser
import runpy
import subprocess
import sys
import tomllib
import zipfile
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPTS = Path(__file__).parents[2] / "firmware_scripts"
build_kit = SimpleNamespace(**runpy.run_path(str(SCRIPTS / "build_kit.py")))
same_labels = SimpleNamespace(**runpy.run_path(str(SCRIPTS / "checks/same_labels.py")))
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="a rig runs Linux")


@pytest.fixture
def shell(tmp_path):
    """Run the kit's functions with every place that they write to moved into `tmp_path`."""

    def run(script):
        prelude = """set -euo pipefail
            for library in "$0"/kit/lib/*.sh; do source "$library"; done
            PREFIX=$PWD/opt DATA=$PWD/data BOOT=$PWD SETTINGS=$PWD/settings
        """
        command = ["bash", "-c", prelude + script, SCRIPTS]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only wheels that pip can find."""
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))

    def add(name, version, needs="numpy", tag="py3-none-any"):
        with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
            metadata = (
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Dist: {needs}\n"
            )
            wheel.writestr(f"{name}-{version}.dist-info/METADATA", metadata)
            wheel.writestr(f"{name}-{version}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")

    return add


@pytest.mark.parametrize("system", build_kit.TARGETS)
def test_each_system_gets_one_interpreter_and_one_opencv(system):
    project = tomllib.loads((SCRIPTS.parent / "pyproject.toml").read_text())["project"]
    target = build_kit.TARGETS[system]
    chosen = build_kit.requirements_for(project["dependencies"], target)
    (interpreter,) = (name for name in chosen if "lite" in name)
    assert interpreter.startswith("tflite-runtime" if "armhf" in system else "ai-edge-litert")
    from_apt = [build_kit.APT_NAMES[name] for name in target.from_apt]
    (opencv,) = (name for name in [*chosen, *from_apt] if "opencv" in name)
    assert opencv.startswith("python3-opencv" if "armhf" in system else "opencv-python-headless")


@pytest.mark.parametrize("system", build_kit.TARGETS)
def test_each_system_gets_what_a_stage_and_a_map_need(system):
    project = tomllib.loads((SCRIPTS.parent / "pyproject.toml").read_text())["project"]
    chosen = build_kit.requirements_for(project["dependencies"], build_kit.TARGETS[system])
    assert {"pyserial", "xstatic-leaflet"} <= {name.split(">")[0] for name in chosen}


@pytest.mark.parametrize(
    ("system", "chosen"), [("bookworm-arm64", ["old>=1"]), ("trixie-arm64", ["new"])]
)
def test_markers_are_judged_by_the_rig_and_not_by_the_workstation(system, chosen):
    dependencies = [
        "old>=1; python_version < '3.12' and platform_machine == 'aarch64'",
        "new; python_full_version >= '3.13.0' and sys_platform == 'linux'",
        "other; platform_machine == 'x86_64' or os_name == 'nt'",
    ]
    assert build_kit.requirements_for(dependencies, build_kit.TARGETS[system]) == chosen


def test_wheels_suit_the_pi_and_apts_numpy_and_numpy_is_left_out(index, tmp_path):
    arm = "cp311-cp311-manylinux_2_27_aarch64"
    index("numpy", "2.4.0", needs="pillow")
    index("runtime", "1", tag=arm)
    index("runtime", "2", needs="numpy>=2", tag=arm)
    index("runtime", "3", tag="cp311-cp311-manylinux_2_27_x86_64")
    build_kit.download_wheels(["runtime"], build_kit.TARGETS["bookworm-arm64"], tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob("*.whl")] == [f"runtime-1-{arm}.whl"]
    assert "python3-numpy" in (tmp_path / "out/apt-packages").read_text().split()


def test_a_32_bit_kit_has_cryptography_although_cffi_has_no_wheel(index, tmp_path):
    index("cryptography", "50", needs="cffi>=2.0.0", tag="cp311-abi3-manylinux_2_31_armv7l")
    out = tmp_path / "out"
    build_kit.download_wheels(["cryptography"], build_kit.TARGETS["bookworm-armhf"], out)
    assert [path.name.split("-")[0] for path in out.glob("*.whl")] == ["cryptography"]
    assert "python3-cffi-backend" in (out / "apt-packages").read_text().split()


def test_a_kit_never_overwrites_and_a_failed_build_leaves_nothing(index, tmp_path):
    with pytest.raises(build_kit.KitError, match="already exists"):
        build_kit.build_kit(tmp_path, [])
    with pytest.raises(build_kit.KitError, match="pip could not"):
        build_kit.build_kit(tmp_path / "stick/kit", [])
    assert not list((tmp_path / "stick").iterdir())


@on_linux
def test_each_hotspot_has_its_own_name_and_password(shell):
    profiles = [configparser.ConfigParser(), configparser.ConfigParser()]
    for profile in profiles:
        profile.read_string(shell("hotspot_profile").stdout)
        assert len(profile["wifi-security"]["psk"]) == 19
    assert profiles[0]["wifi-security"]["psk"] != profiles[1]["wifi-security"]["psk"]
    assert profiles[0]["wifi"]["ssid"] != profiles[1]["wifi"]["ssid"]


HOTSPOT = """HOTSPOT_PROFILE=$PWD/profile; systemd_runs() { false; }; need_packages() { true; }
    raspi-config() { true; }; served() { echo "$(setting HOST) $(setting EDGE_SCREEN_HOTSPOT)"; }
"""


@on_linux
@pytest.mark.parametrize(
    ("host", "steps", "served"),
    [
        ("127.0.0.1", "hotspot_on '' KE", "127.0.0.1 10.42.0.1/24"),
        ("127.0.0.1", "hotspot_on '' KE; hotspot_off", "127.0.0.1 "),
        ("0.0.0.0", "touch profile; tend_hotspot", "127.0.0.1 10.42.0.1/24"),
        ("0.0.0.0", "touch profile; hotspot_off", "127.0.0.1 "),
        # Here someone has chosen to serve every network.
        ("0.0.0.0", "tend_hotspot", "0.0.0.0 "),
        ("0.0.0.0", "hotspot_on '' KE; tend_hotspot", "0.0.0.0 10.42.0.1/24"),
    ],
)
def test_the_hotspot_opens_no_other_network(shell, tmp_path, host, steps, served):
    (tmp_path / "settings").write_text(f"HOST={host}\nPORT=8080\n")
    assert shell(f"{HOTSPOT}{steps}; served").stdout.splitlines()[-1] == served


@on_linux
def test_fetched_packages_become_part_of_a_kits_identity(shell, tmp_path):
    (tmp_path / "VERSION").write_text("1\n")
    build_kit.write_checksums(tmp_path)
    (debs := tmp_path / "debs/bookworm-arm64").mkdir(parents=True)
    identities = {build_kit.identity_of(tmp_path)}
    for content in ("one", "another", "another"):
        for name in ("Packages", "a_1+b~2_all.deb", "rig.status"):
            (debs / name).write_text(content)
        assert shell("list_debs .; sha256sum --check --strict SHA256SUMS").stdout.count("OK") == 3
        identities.add(build_kit.identity_of(tmp_path))
    assert len(identities) == 3


@on_linux
def test_the_overlay_spares_the_data_partition_and_can_be_undone(shell, tmp_path):
    cmdline, stock = tmp_path / "cmdline.txt", "console=tty1 root=PARTUUID=1234-02 rootwait\n"
    cmdline.write_text(f"overlayroot=tmpfs {stock}")
    shell('set_overlay "$OVERLAY"; set_overlay "$OVERLAY"')
    assert cmdline.read_text() == f"overlayroot=tmpfs:recurse=0 {stock}"
    shell("read_only_off")
    assert cmdline.read_text() == stock


@on_linux
def test_a_read_only_root_is_refused_without_a_data_partition(shell):
    done = shell("read_only_on ''")
    assert (done.returncode, "would vanish" in done.stderr) == (1, True)


@on_linux
def test_changing_a_setting_keeps_the_others(shell, tmp_path):
    (tmp_path / "settings").write_text("HOST=127.0.0.1\nPORT=9000\n")
    assert (
        shell("change_setting HOST 0.0.0.0; setting HOST; setting PORT").stdout == "0.0.0.0\n9000\n"
    )


@on_linux
def test_only_the_current_and_the_previous_release_are_kept(shell, tmp_path):
    releases = tmp_path / "opt/releases"
    for name in ("old", "previous", "current", "half-built"):
        (releases / name).mkdir(parents=True)
    (tmp_path / "opt/current").symlink_to(releases / "current")
    (releases / "current/previous").symlink_to(releases / "previous")
    (releases / "half-built/previous").symlink_to(releases / "current")
    assert shell("remove_unused_releases").returncode == 0
    assert sorted(path.name for path in releases.iterdir()) == ["current", "previous"]


# Each run of the kiosk is a process, whose age is a line of the file `ages`. 0 is none.
KIOSK = """UNITS=$PWD KIOSK_SETTLES_S=3; touch "$KIOSK_SERVICE"
    systemd_runs() { true; }; missing_packages() { true; }; sleep() { sed -i 1d ages; }
    ps() { head -n 1 ages | cut -d ' ' -f 2; }
    systemctl() { if [[ $3 == MainPID ]]; then head -n 1 ages | cut -d ' ' -f 1; fi; }
"""


@on_linux
@pytest.mark.parametrize(
    ("ages", "state"),
    [
        (["7 0", "7 1", "7 2", "7 3"], "on, and running"),
        (["7 500"], "on, and running"),
        (["0 0"], "on, but it keeps stopping"),
        (["7 0", "7 1", "0 0"], "on, but it keeps stopping"),
        (["7 0", "7 2", "8 0", "8 3"], "on, but it keeps stopping"),
    ],
)
def test_a_kiosk_is_up_only_once_one_run_of_it_has_lasted(shell, tmp_path, ages, state):
    (tmp_path / "ages").write_text("\n".join(ages))
    done = shell(KIOSK + "kiosk_state")
    assert (done.stdout[: len(state)], done.returncode) == (state, int("but" in state))


@on_linux
def test_a_serial_port_that_is_a_console_is_not_offered_for_a_stage(shell, tmp_path):
    ports = "DEVICES=$PWD CONSOLES=$PWD/consoles; become_service() { true; }; port_states"
    assert shell(ports).stdout == "none\n"
    for name in ("ttyS0", "ttyACM0"):
        (tmp_path / name).touch()
    (tmp_path / "serial0").symlink_to("ttyS0")
    (tmp_path / "consoles").write_text("tty1   -WU (EC p  )   4:1\nttyS0   -W- (E  p a)   4:64\n")
    said = shell(ports).stdout.replace(f"{tmp_path}/", "")
    assert said == "ttyACM0, serial0 (a login console: not for a stage)\n"


def test_the_arm_check_fails_on_one_other_label_or_on_no_cells(edge_screen, frames):
    expected = edge_screen(
        "run", frames / "a.png", "--slide", "S", "--um-per-px", 0.25, "--json"
    ).lines
    assert "the same" in same_labels.compare(expected, expected)
    found = deepcopy(expected)
    found[0]["cells"][0]["label"] = "other"
    near, far = deepcopy(expected), deepcopy(expected)
    near[0]["cells"][0]["x"] += 1
    far[0]["cells"][0]["y"] -= 2
    assert "the same" in same_labels.compare(expected, near)
    for wrong in (found, far, expected[:-1], []):
        with pytest.raises(ValueError, match="differ"):
            same_labels.compare(expected, wrong)
    with pytest.raises(ValueError, match="no cells"):
        same_labels.compare([], [])
