"""`edge/` must run on a rig, which has neither `convert/` nor the workstation's libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import edge

ON_A_RIG = {"PIL", "click", "flask", "jinja2", "numpy", "picamera2", "tqdm", "waitress", "werkzeug"}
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
