"""Fetching apt packages into a kit and installing them offline, with real apt and dpkg.

The packages are empty, and depend on each other as Raspberry Pi OS's do. Each machine is a folder.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

LIB = Path(__file__).parents[2] / "firmware_scripts/kit/lib"
pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs Debian's apt")

# Name, version, source and dependencies.
CARD = [
    ("libcamera-ipa", "0.5", "libcamera", ""),
    ("libcamera0.5", "0.5", "libcamera", "libcamera-ipa (= 0.5)"),
    ("librpicam-app1", "1.7", "rpicam-apps", "libcamera0.5"),
    ("rpicam-apps-lite", "1.7", "rpicam-apps", "librpicam-app1 (= 1.7)"),
    ("libudev1", "1", "systemd", ""),
    ("udev", "1", "systemd", "libudev1 (= 1)"),
    ("unrelated", "1", "unrelated", ""),
]
UPDATED = [
    ("libcamera-ipa", "0.7", "libcamera", ""),
    ("libcamera0.7", "0.7", "libcamera", "libcamera-ipa (= 0.7), libudev1 (>= 2)"),
    ("librpicam-app1", "1.9", "rpicam-apps", "libcamera0.7"),
    ("rpicam-apps-lite", "1.9", "rpicam-apps", "librpicam-app1 (= 1.9)"),
    ("libudev1", "2", "systemd", ""),
    ("udev", "2", "systemd", "libudev1 (= 2)"),
    ("unrelated", "2", "unrelated", ""),
]
CAMERA = [
    ("python3-libcamera", "0.7", "libcamera", "libcamera0.7 (= 0.7)"),
    ("python3-picamera2", "0.3.36-1", "picamera2", "python3-libcamera"),
]
OLD_CAMERA = [
    ("python3-libcamera", "0.5", "libcamera", "libcamera0.5 (= 0.5)"),
    ("python3-picamera2", "0.3.9-1", "picamera2", "python3-libcamera"),
]
OLD_VIEWER, VIEWER = (
    ("viewer", "1", "viewer", "libcamera0.5"),
    ("viewer", "2", "viewer", "libcamera0.7"),
)
ABANDONED = ("abandoned", "1", "abandoned", "libcamera0.5")


def control(name, version, source, depends):
    return (
        f"Package: {name}\nVersion: {version}\nSource: {source}\nArchitecture: all\n"
        f"Maintainer: Nobody\nDescription: empty\n{f'Depends: {depends}' if depends else ''}\n"
    ).rstrip() + "\n"


def bash(script, *arguments, **options):
    prelude = f'set -euo pipefail; source "{LIB}/common.sh"; source "{LIB}/packages.sh"; '
    command = ["bash", "-c", prelude + script, "-", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder, package = tmp_path_factory.mktemp("archive"), tmp_path_factory.mktemp("package")
    (package / "DEBIAN").mkdir(mode=0o755)
    for fields in (*UPDATED, *CAMERA, VIEWER):
        (package / "DEBIAN/control").write_text(control(*fields))
        subprocess.run(
            ["dpkg-deb", "-Znone", "-b", package, folder], check=True, capture_output=True
        )
    assert bash("index_debs >Packages", cwd=folder).returncode == 0
    return folder


class Machine:
    def __init__(self, root, installed, archive=None):
        self.root, self.kit = root, root.parent / "my stick"
        dpkg = root / "var/lib/dpkg"
        for name in ("etc/apt/preferences.d", "etc/apt/apt.conf.d", "var/log/apt", "var/lib/apt"):
            (root / name).mkdir(parents=True)
        for folder in (dpkg / "info", dpkg / "updates", root / "var/cache/apt/archives/partial"):
            folder.mkdir(parents=True)
        entries = (f"{control(*fields)}Status: install ok installed\n\n" for fields in installed)
        (dpkg / "status").write_text("".join(entries))
        source = f"deb [trusted=yes] copy:{archive} ./\n" if archive else ""
        (root / "etc/apt/sources.list").write_text(source)
        (root / "apt.conf").write_text(
            f'Dir "{root}"; Dir::State::status "{dpkg}/status"; Dpkg::Use-Pty "false";\n'
            f'DPkg::Options {{ "--root={root}"; "--log={root}/dpkg.log"; "--force-not-root";'
            ' "--force-unsafe-io"; };\n'
        )
        self.env = os.environ | {"APT_CONFIG": str(root / "apt.conf"), "DPKG_ADMINDIR": str(dpkg)}

    def run(self, script):
        # Syncing a whole file system would wait for every other program's writes.
        return bash(f"sync() {{ true; }}; {script}", self.kit, env=self.env)

    def fetch(self):
        done = self.run('fetch_debs "$1/debs/$(this_system)" "${CAMERA_PACKAGES[@]}"')
        assert done.returncode == 0, done.stderr
        return done.stderr

    def install(self):
        return self.run('need_packages "$1" "${CAMERA_PACKAGES[@]}"')

    def versions(self):
        assert self.run("apt-get check").returncode == 0
        return dict(map(str.split, self.run("dpkg-query --show").stdout.splitlines()))


def versions(*packages):
    return {name: version for name, version, *_ in packages}


CAMERA_UPDATED = versions(*UPDATED, *CAMERA) | {"unrelated": "1"}


@pytest.mark.parametrize(
    ("fetching", "rig"),
    [(CARD, CARD), (UPDATED, CARD), (UPDATED, CARD + OLD_CAMERA)],
    ids=["fetched on a fresh card", "fetched on an updated Pi", "too old a picamera2"],
)
def test_what_holds_the_old_libcamera_is_updated_with_it(tmp_path, archive, fetching, rig):
    online, offline = Machine(tmp_path / "pi", fetching, archive), Machine(tmp_path / "rig", rig)
    assert "Warning" not in online.fetch()
    assert online.versions() == versions(*fetching)
    done = offline.install()
    assert (done.returncode, offline.versions()) == (0, CAMERA_UPDATED), done.stderr
    assert offline.install().stdout == ""


def test_a_rig_unlike_the_fetching_pi_loses_nothing_and_tells_the_kit(tmp_path, archive):
    online = Machine(tmp_path / "pi", UPDATED, archive)
    offline = Machine(tmp_path / "rig", [*CARD, OLD_VIEWER])
    online.fetch()
    done = offline.install()
    assert (done.returncode, "has noted" in done.stderr) == (1, True)
    assert offline.versions() == versions(*CARD, OLD_VIEWER)
    online.fetch()
    assert offline.install().returncode == 0
    assert offline.versions() == CAMERA_UPDATED | versions(VIEWER)


def test_a_program_that_has_no_update_is_never_removed(tmp_path, archive):
    machine = Machine(tmp_path / "pi", [*CARD, ABANDONED], archive)
    assert "cannot be updated" in machine.fetch()
    done = machine.install()
    assert (done.returncode, "abandoned" in done.stdout + done.stderr) == (1, True)
    assert machine.versions() == versions(*CARD, ABANDONED)
