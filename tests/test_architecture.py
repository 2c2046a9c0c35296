"""Imports point down the list of layers, never up."""

import ast
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    "outselect_py.cli",
    "outselect_py.review",
    "outselect_py.recommendation",
    "outselect_py.report",
    "outselect_py.research",
    "outselect_py.selector",
    "outselect_py.r",
    "outselect_py.detectors",
    "outselect_py.features",
    "outselect_py.scalings",
    "outselect_py.rank_kernels",
    "outselect_py.tables",
    "outselect_py.linear",
    "outselect_py.threads",
    "outselect_py.loading",
    "odm",
]
ENTRY_POINTS = {"outselect_py.__init__", "outselect_py.__main__"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for package in ("outselect_py", "odm")
    for path in (ROOT / package).rglob("*.py")
}


def layer(module):
    return next(n for n, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("module", sorted(MODULES.keys() - ENTRY_POINTS))
def test_imports_point_down(module):
    for imported in imports(MODULES[module]):
        package = imported.partition(".")[0]
        if package in ("outselect_py", "odm"):
            assert layer(imported) >= layer(module), imported
        if package == "rpy2":
            assert LAYERS[layer(module)] == "outselect_py.r"


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in MODULES.values())
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
