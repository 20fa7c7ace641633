"""The package's imports go one way, those inside functions and for types included."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import tensorwell

# A subpackage may import itself and those of earlier rows.
LAYERS = [
    {"_base"},
    {"_specs", "_tracing", "_transports"},
    {"_calls"},
    {"_models"},
    {"_torch"},
    {"_client"},
    {"_dummy"},
    {"", "__main__"},
]
ROOT = Path(tensorwell.__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("tensorwell/**/*.py")
}


def imports_of(module):
    path = MODULES[module]
    package = ".".join(path.relative_to(ROOT).parent.parts)
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{source}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else source for name in names}
    return found & MODULES.keys()


def subpackage_of(module):
    return f"{module}.".split(".")[1]


def test_a_layer_imports_only_those_below_it():
    height = {name: row for row, names in enumerate(LAYERS) for name in names}
    for module in MODULES:
        own = subpackage_of(module)
        for other in set(map(subpackage_of, imports_of(module))) - {own}:
            assert height[other] < height[own], f"{module} imports {other}"


def test_no_modules_import_each_other():
    graph = {module: imports_of(module) for module in MODULES}
    assert "tensorwell._base.api" in graph["tensorwell._specs.spec"]
    graphlib.TopologicalSorter(graph).prepare()  # Raises CycleError, which names the modules.
