"""pyproject.toml declares every package that is imported, and constraints.txt pins it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = Path(__file__).parents[2]
METADATA = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
EXTRAS = METADATA["optional-dependencies"]
OURS = {"assay", "benchmarks", "fixtures", "scripts", "tests"}


def declared(*extras):
    lines = [*METADATA["dependencies"], *(line for extra in extras for line in EXTRAS[extra])]
    return [each for each in map(Requirement, lines) if each.name != "assay"]


def imports(folder):
    """Programs under inside/ run in a sandbox, on the mined project's packages."""
    for path in (PROJECT / folder).rglob("*.py"):
        if {"inside", "stored"}.isdisjoint(path.relative_to(PROJECT).parts):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from ((alias.name.partition(".")[0], path) for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module.partition(".")[0], path


@pytest.mark.parametrize("folder", sorted(OURS))
def test_every_import_is_declared(folder):
    extras = ["distributed"] if folder == "assay" else EXTRAS
    names, providers = {canonicalize_name(each.name) for each in declared(*extras)}, packages_distributions()
    undeclared = {
        module: path
        for module, path in imports(folder)
        if module not in sys.stdlib_module_names
        and module not in OURS
        and names.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }
    assert undeclared == {}


def test_every_package_is_pinned_in_its_range_and_with_no_address():
    pins = list(map(Requirement, (PROJECT / "constraints.txt").read_text().splitlines()))
    assert [pin for pin in pins if pin.url or [each.operator for each in pin.specifier] != ["=="]] == []
    for wanted in declared("distributed", "test", "dev"):
        name = canonicalize_name(wanted.name)
        versions = [each.version for pin in pins if pin.name == name for each in pin.specifier]
        assert versions, name
        assert all(version in wanted.specifier for version in versions), name
