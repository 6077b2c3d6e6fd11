"""Run a task from a fresh clone. It makes its own environment, and needs only Python 3.11 or later.

python3 dev.py demo                  screen a synthetic smear
python3 dev.py test [PYTEST ARGS]    run the tests
python3 dev.py lint                  run ruff, mypy and the check of the packages' order
python3 dev.py translations [CODE]   bring the translations up to date, or add a language
python3 dev.py bundle DATA           train and convert the default bundle again
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CRIC_UM_PER_PX, LBC_UM_PER_PX, BTTFA_UM_PER_PX = "0.228", "0.47", "0.7"


def call(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(status)


def environment(name: str, extras: str = "") -> Path:
    """The Python of a virtual environment, installed again whenever pyproject.toml changes."""
    folder = ROOT / name
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    stamp = folder / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {name}, once.", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        call(python, "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
        stamp.write_text(wanted)
    return python


def workstation() -> Path:
    return environment(".venv", "[convert,stitched,dev]")


def rebuild_bundle(data: Path) -> None:
    """The shipped bundle is replaced only once the new one has been written."""
    convert, cric = (workstation(), "-m", "convert"), (data / "cric", data / "cric-cells")
    slides = "--slides", data / "lbc", LBC_UM_PER_PX
    masks = "--masks", data / "bttfa", BTTFA_UM_PER_PX
    run, fresh, shipped = ROOT / "runs/default", ROOT / "runs/bundle", ROOT / "edge/default_bundle"
    call(*convert, "train", *cric, "--um-per-px", CRIC_UM_PER_PX, *slides, *masks, "--out", run)
    call(
        *convert, "convert", run, *(f"--data={folder}" for folder in cric), *slides, "--out", fresh
    )
    shutil.rmtree(shipped, ignore_errors=True)
    fresh.rename(shipped)


def translations(*new: str) -> None:
    babel = workstation().with_name("pybabel"), "--quiet"
    where = "--domain=edge-screen", "--output-dir=edge/locale"
    with tempfile.TemporaryDirectory() as folder:
        messages = f"{folder}/messages.pot"
        options: tuple[str, ...] = (
            "-F",
            "pyproject.toml",
            "--project=edge-screen",
            "--add-location=file",
        )
        options += ("--add-comments=Translators:", "--msgid-bugs-address=")
        call(*babel, "extract", *options, "-o", messages, "edge")
        for code in new:
            call(*babel, "init", *where, "-i", messages, "-l", code)
        call(
            *babel,
            "update",
            *where,
            "-i",
            messages,
            "--ignore-obsolete",
            "--no-wrap",
            "-N",
            "--ignore-pot-creation-date",
        )
    call(*babel, "compile", where[0], "--directory=edge/locale")


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("edge-screen needs Python 3.11 or later.")
    if task == "demo":
        call(environment(".venv-device"), "-m", "edge", "demo", *arguments)
    elif task == "test":
        call(workstation(), "-m", "pytest", *arguments)
    elif task == "lint":
        for tool in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
            call(workstation(), "-m", *tool)
        call(workstation().with_name("lint-imports"))
    elif task == "translations":
        translations(*arguments)
    elif task == "bundle" and len(arguments) == 1:
        rebuild_bundle(Path(arguments[0]).resolve())
    else:
        print(__doc__, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
