"""From what code imports to what an index calls it, and which packages no test run needs."""

import functools
import re
import tomllib
from pathlib import Path

from packaging.utils import canonicalize_name

_PLUGINS = tomllib.loads(Path(__file__).with_name("pytest_plugins.toml").read_text(encoding="utf-8"))
FIXTURES: dict[str, str] = _PLUGINS["fixtures"]
OPTIONS: dict[str, str] = _PLUGINS["options"]
# Left out unless the tests import them: they are large, they break, and some change what pytest does.
UPKEEP = re.compile(
    r"(flake8|pylint|sphinx|mkdocs|tox|types|pre-commit|mypy|bump)[\w-]*|[\w-]*-(stubs|theme|themes)"
    r"|black|isort|ruff|yapf|autopep8|pep8|pep8-naming|pyflakes|pycodestyle|pydocstyle|bandit|pyright|pyrefly|ty"
    r"|nox|twine|build|furo|reno|towncrier|portray|myst-parser|check-manifest|codecov|coveralls|python-coveralls"
    r"|ipdb|pdbpp|jupyter|jupyterlab|notebook|prek|safety|codespell|hatch|poetry|flit|pip-tools|coverage"
    r"|pytest-(flake8|flakes|pep8|pycodestyle|pylint|black|isort|ruff|mypy[\w-]*|sugar|watch|runner|testmon"
    r"|randomly|random-order|html|checkdocs|enabler|perf|github-actions[\w-]*)"
)


@functools.cache
def _public() -> dict[str, str]:
    lines = Path(__file__).with_name("public_modules.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split() for line in lines if line and not line.startswith("#"))
    return {row[0]: canonicalize_name(row[-1]) for row in rows}


def distribution(module: str) -> str | None:
    """Only for a well-known public module. Anyone may publish a package under any other name."""
    return _public().get(module)


def is_public(name: str) -> bool:
    return name == "poetry-core" or name in _public().values()


def spellings(module: str) -> set[str]:
    """Names under which a project may have declared the module."""
    name = canonicalize_name(module)
    return {
        distribution(module) or name,
        name,
        f"py{name}",
        f"python-{name}",
        f"{name}-python",
        f"django-{name}",
    }
