"""The import order of the packages. Imports inside functions count; those under `TYPE_CHECKING` do not."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from itertools import combinations, permutations, product
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("benchmarks", "pipeline", "detection", "recognition", "evaluation", "ocrbase")

# A layer may import only the layers to its right. Names joined by | do not import each other.
LAYERS = {
    "": "benchmarks > pipeline > detection|recognition|evaluation > ocrbase",
    "pipeline.": "cli > training|scoring|service > batch > reader|output > draw > input > result",
    "detection.": "guided|paper",
}


def is_within(module, package):
    return module == package or module.startswith(f"{package}.")


def list_imports(node, modules):
    """Yield the names that `node` imports. `from package import name` imports the submodule, if `name` is one."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (name if name in modules else node.module for name in names)
    elif not isinstance(node, ast.expr):
        is_for_typing = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        for child in node.orelse if is_for_typing else ast.iter_child_nodes(node):
            yield from list_imports(child, modules)


@cache
def build_import_graph():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for package in PACKAGES
        for path in (ROOT / package).rglob("*.py")
    }
    return {module: set(list_imports(ast.parse(path.read_bytes()), paths)) for module, path in paths.items()}


def find_import_chain(source, target):
    """Return a chain of direct imports from a module of the package `source` to one of `target`, or None."""
    graph = build_import_graph()
    chains = [[module] for module in graph if is_within(module, source)]
    assert chains, f"{source} does not exist"
    visited = set()
    for chain in chains:
        if is_within(chain[-1], target):
            return " -> ".join(chain)
        imported = graph.get(chain[-1], set()) - visited
        visited |= imported
        chains += [[*chain, module] for module in sorted(imported)]
    return None


@pytest.mark.parametrize("prefix", LAYERS)
def test_imports_follow_the_layer_order(prefix):
    layers = [[prefix + name for name in layer.split("|")] for layer in LAYERS[prefix].split(" > ")]
    forbidden = [pair for upper, lower in combinations(layers, 2) for pair in product(lower, upper)]
    forbidden += [pair for layer in layers for pair in permutations(layer, 2)]
    assert [chain for pair in forbidden if (chain := find_import_chain(*pair))] == []


def test_indirect_imports_are_followed():
    assert find_import_chain("pipeline.cli", "shapely").startswith("pipeline.cli.")


def test_there_is_no_import_cycle():
    graph = build_import_graph()
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_only_the_commands_import_argparse():
    importers = [module for module, names in build_import_graph().items() if "argparse" in names]
    assert [module for module in importers if not module.startswith(("pipeline.cli.", "benchmarks."))] == []


def test_the_detectors_shared_stages_import_neither_detector():
    graph = build_import_graph()
    detectors = ("detection.guided", "detection.paper")
    stages = [module for module in graph if module.startswith("detection.") and not module.startswith(detectors)]
    assert [chain for pair in product(stages, detectors) if (chain := find_import_chain(*pair))] == []


@pytest.mark.parametrize("source", ["pipeline.reader", "pipeline.cli.run", "pipeline.scoring", "pipeline.service"])
def test_inference_does_not_import_torch(source):
    assert find_import_chain(source, "torch") is None
