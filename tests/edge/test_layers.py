"""`edge/` must run on a rig, which has neither `convert/` nor the workstation's libraries."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import edge
from tests.support.stores import ROOT

ON_A_RIG = {
    *("PIL", "cattrs", "click", "cv2", "filelock", "flask", "jinja2", "numpy", "picamera2", "tqdm"),
    *(
        "charset_normalizer",
        "cryptography",
        "openpyxl",
        "serial",
        "waitress",
        "werkzeug",
        "xstatic",
    ),
}
WORKSTATION_ONLY = {"convert", "h5py", "keras", "matplotlib", "scipy", "sklearn", "tensorflow"}
# Imports that are made by name, as the commands' and the interpreter's are, show only when run.
LOAD_EVERYTHING = """
import importlib, pkgutil, sys
import edge.bundle.interpreter
for module in pkgutil.walk_packages(edge.__path__, "edge."):
    if module.name != "edge.__main__":
        importlib.import_module(module.name)
edge.bundle.interpreter.interpreter_class()
print(*sys.modules)
"""


def imports_of(path):
    """Wherever they stand, in functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "").split(".")[0]


def test_the_device_package_names_only_what_a_rig_has():
    imported = {
        name for path in Path(edge.__file__).parent.rglob("*.py") for name in imports_of(path)
    }
    assert imported - sys.stdlib_module_names == ON_A_RIG | {"edge"}


def test_loading_all_of_the_device_package_loads_nothing_of_the_workstation():
    root = Path(edge.__file__).parents[1]
    loaded = subprocess.check_output([sys.executable, "-c", LOAD_EVERYTHING], cwd=root, text=True)
    assert "edge.cli.commands.serve" in loaded.split()
    assert not WORKSTATION_ONLY & set(loaded.split())


@pytest.mark.parametrize("package", ["edge", "convert"])
def test_a_package_keeps_its_code_in_folders(package):
    assert len([*(ROOT / package).glob("*.py")]) <= 5


def test_no_sql_stands_outside_the_store():
    statement = re.compile(r"\b(SELECT .*FROM|INSERT .*INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA)\b")
    holders = {
        p.parent.name for p in (ROOT / "edge").rglob("*.py") if statement.search(p.read_text())
    }
    assert holders == {"store"}


def test_the_command_starts_before_numpy_and_a_scan_without_the_pages():
    def loaded_by(module):
        code = f"import sys, {module}; print(*sys.modules)"
        return set(
            subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
        )

    assert "numpy" not in loaded_by("edge.cli.group, edge.cli.process")
    assert not {"flask", "jinja2", "werkzeug"} & loaded_by("edge.cli.commands.run")
