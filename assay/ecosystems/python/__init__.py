"""Python: pytest runs the tests, unittest's included, and uv locks the dependencies."""

import re

from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.paths import FOREIGN_TESTS, TEST_FOLDERS
from assay.ecosystems.python import (
    anticheat,
    client,
    environment,
    failures,
    grammar,
    layout,
    linters,
    resolver,
    selection,
    steps,
)
from assay.ecosystems.report import read_events


def _build_failure(log: str) -> str:
    return f"could not build {name}" if (name := resolver.culprit(log)) else "a set-up command failed"


ECOSYSTEM = Ecosystem(
    name="python",
    suffixes={"Python": (".py",)},
    grammars=grammar.GRAMMARS,
    manifests=("pyproject.toml", "setup.py"),
    inert=(
        r"\.pyi$",
        r"(^|/)(requirements[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in))$",
        r"(^|/)(tox\.(ini|toml)|noxfile\.py|mypy\.ini|ruff\.toml|Pipfile|py\.typed)$",
        r"^(setup\.py|setup\.cfg|pyproject\.toml)$",
    ),
    by_products=ByProducts(
        caches=(
            *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
            *(".tox", ".nox", ".venv"),
        ),
        markers=("pyvenv.cfg",),
        ignored=("*.py[co]", "*.egg-info/", ".coverage", ".coverage.*"),
        generated=("_version.py",),
        output_folders=("htmlcov",),
    ),
    # As the first ecosystem it also has the patterns of no one language, which the others may overrule.
    test_globs=(
        *TEST_FOLDERS,
        *("*_tests/", "tests_*/", "/unittests/", "/testsuite/", "/t/"),
        *("test_*.py", "*_test.py", "*_tests.py", "tests.py", "/test.py", "/runtests.py"),
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
        *FOREIGN_TESTS,
        *("!/bench/", "!/benchmark/", "!/benchmarks/"),  # named like tests, but they only measure
    ),
    runner_sections={
        "pyproject.toml": ("tool.pytest",),
        "setup.cfg": ("tool:pytest", "pytest"),
        "tox.ini": ("pytest",),
    },
    fit_test_half=layout.with_nested_test_folders,
    selection=selection.RULES,
    readers={"events": read_events},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package="python",
    environments=environment.options,
    byte_code=steps.byte_code,
    finish_toolchain=steps.compile_standard_library,
    build=steps.build,
    install=steps.install,
    activate=steps.activate,
    build_failure=_build_failure,
    # A compiler's complaint, unless of a file in `build`, which may have been made from any module.
    lasting_install_failure=re.compile(
        r"^(?!(\S*/)?build/)\S+\.(c|h|cc|cpp|hpp):[\d:]+ (fatal )?error: ", re.M
    ),
    find_need=failures.need,
    registries=("pypi.org", "files.pythonhosted.org"),
    clients={"python": client.read},
    certificate_variables=("REQUESTS_CA_BUNDLE", "PIP_CERT"),
    host_packages=("lib*/python*/*-packages", "share/python-wheels"),
)
