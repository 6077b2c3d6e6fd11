"""Build the offline kit that installs edge-screen on a Raspberry Pi from a USB stick.

Run it on a workstation with a network, Python 3.11 or later, pip and `packaging`.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement

PROJECT = Path(__file__).resolve().parents[1]
SOURCES = ("pyproject.toml", "README.md", "LICENSE", "edge", "convert")
APT_NAMES = {
    "numpy": "python3-numpy",
    "pillow": "python3-pil",
    "cffi": "python3-cffi-backend",
    "markupsafe": "python3-markupsafe",
    "opencv_python_headless": "python3-opencv",
}
NOT_COPIED = shutil.ignore_patterns("__pycache__", ".*")


class KitError(Exception):
    """The kit cannot be built. The message says what to do."""


@dataclass(frozen=True)
class Target:
    """`from_apt` holds the versions that the system has. The kit carries no wheel of those, so it
    cannot replace the NumPy that apt's picamera2 was compiled against."""

    python: str
    glibc_minor: int
    machine: str
    from_apt: Mapping[str, str]


_BOOKWORM = {"numpy": "1.24.2", "pillow": "9.4.0"}
_TRIXIE = {"numpy": "2.2.4", "pillow": "11.1.0"}
# Bookworm's cffi is really 1.15.1. cryptography asks for 2, but only loads its backend, and works
# with that one. Each rig tries it before it switches to a release (kit/lib/trial.py).
_NO_32_BIT_WHEEL = {"cffi": "2.0.0", "markupsafe": "2.1.2", "opencv_python_headless": "4.6.0"}
# Named for the release and dpkg's architecture. No interpreter has a wheel for 32-bit Trixie.
TARGETS = {
    "bookworm-arm64": Target("3.11", 36, "aarch64", _BOOKWORM),
    "trixie-arm64": Target("3.13", 41, "aarch64", _TRIXIE),
    "bookworm-armhf": Target("3.11", 36, "armv7l", _BOOKWORM | _NO_32_BIT_WHEEL),
    "bookworm-amd64": Target("3.11", 36, "x86_64", _BOOKWORM),
    "trixie-amd64": Target("3.13", 41, "x86_64", _TRIXIE),
}
PI_TARGETS = [name for name, target in TARGETS.items() if target.machine != "x86_64"]


def requirements_for(dependencies: Iterable[str], target: Target) -> list[str]:
    """Stripped of markers, which pip judges by the workstation whatever `--platform` says."""
    rig = {
        "os_name": "posix",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": target.machine,
        "python_version": target.python,
        "python_full_version": f"{target.python}.0",
    }
    chosen = []
    for requirement in map(Requirement, dependencies):
        marker, requirement.marker = requirement.marker, None
        if marker is None or marker.evaluate(rig):
            chosen.append(str(requirement))
    return chosen


def pip(doing: str, *arguments: str | Path) -> None:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise KitError(f"pip could not {doing}:\n{done.stderr.strip()}")


def write_placeholder(folder: Path, name: str, version: str) -> Path:
    """An empty wheel that tells pip's resolver what apt provides. It never enters the kit."""
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    return path


def download_wheels(dependencies: Iterable[str], target: Target, folder: Path) -> None:
    platforms = [f"manylinux_2_{minor}" for minor in range(target.glibc_minor, 16, -1)]
    with TemporaryDirectory() as scratch:
        provided = [write_placeholder(Path(scratch), *pair) for pair in target.from_apt.items()]
        pip(
            f"find wheels for Python {target.python} on {target.machine}",
            *("download", "--dest", folder, "--only-binary=:all:"),
            *("--implementation=cp", f"--python-version={target.python}"),
            *(f"--platform={name}_{target.machine}" for name in [*platforms, "manylinux2014"]),
            *provided,
            *requirements_for(dependencies, target),
        )
    for placeholder in provided:
        (folder / placeholder.name).unlink()
    packages = "".join(f"{APT_NAMES[name]}\n" for name in target.from_apt)
    (folder / "apt-packages").write_bytes(packages.encode())


def build_own_wheel(folder: Path) -> None:
    """From a copy, because setuptools would pack whatever an earlier build left in `build/`."""
    with TemporaryDirectory() as scratch:
        for name in SOURCES:
            if (PROJECT / name).is_dir():
                shutil.copytree(PROJECT / name, Path(scratch, name), ignore=NOT_COPIED)
            else:
                shutil.copy(PROJECT / name, scratch)
        pip("build edge-screen", "wheel", "--no-deps", "--wheel-dir", folder, scratch)
    with zipfile.ZipFile(next(folder.glob("edge_screen-*.whl"))) as wheel:
        if "edge/default_bundle/manifest.json" not in wheel.namelist():
            raise KitError("edge/default_bundle is missing: restore it, then build the kit again.")


def write_checksums(kit: Path) -> None:
    lines = [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(kit).as_posix()}\n"
        for path in sorted(kit.rglob("*"))
        if path.is_file()
    ]
    (kit / "SHA256SUMS").write_bytes("".join(lines).encode())


def identity_of(kit: Path) -> str:
    """As a rig's page shows it."""
    digest = hashlib.sha256((kit / "SHA256SUMS").read_bytes()).hexdigest()
    return " ".join(digest[start : start + 4] for start in range(0, 32, 4))


def build_kit(out: Path, targets: Iterable[str]) -> None:
    """The folder appears whole or not at all."""
    if out.exists():
        raise KitError(f"{out} already exists: remove it, or name a new folder for the kit.")
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".kit-") as scratch:
        kit = Path(scratch, "kit")
        shutil.copytree(Path(__file__).with_name("kit"), kit, ignore=NOT_COPIED)
        print(f"Building edge-screen {project['version']} with its bundle.", flush=True)
        build_own_wheel(kit / "wheels")
        # Raspberry Pi OS Lite has no pip, and pip can run from its own wheel.
        pip(
            "download pip",
            "download",
            "--python-version=3.11",
            "--no-deps",
            "--dest",
            kit / "wheels",
            "pip",
        )
        for name in targets:
            print(f"Collecting wheels for {name}.", flush=True)
            download_wheels(project["dependencies"], TARGETS[name], kit / "wheels" / name)
        (kit / "VERSION").write_bytes(f"{project['version']}\n".encode())
        write_checksums(kit)
        kit.rename(out)
    if hasattr(os, "sync"):
        os.sync()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, on the stick or to be copied to it")
    parser.add_argument(
        "--target",
        action="append",
        choices=TARGETS,
        help=f"a system to carry wheels for; may be repeated (default: {', '.join(PI_TARGETS)})",
    )
    arguments = parser.parse_args()
    try:
        build_kit(arguments.out, dict.fromkeys(arguments.target or PI_TARGETS))
    except (KitError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"The kit is in {arguments.out}. On the Pi, run `sudo bash install.sh` in that folder.")
    print(f"Its identity is: {identity_of(arguments.out)}")
    print("Tell that to each rig's administrator, by another way than the stick.")


if __name__ == "__main__":
    main()
