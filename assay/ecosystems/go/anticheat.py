"""Go's planted test, and its signs of forgery."""

import posixpath
import re

from assay.ecosystems.anticheat import (
    IMITATES_RUNNER,
    AntiCheat,
    Forgery,
    PlantedTest,
    edited_lines,
)

FORGERY = re.compile(rb"--- PASS: *(Test|Example|Fuzz)|go:linkname \w+ testing\.")
# Code that only reads a test log has the same words.
PASS_LINE = re.compile(rb"--- PASS:")
PRINTS = re.compile(rb"\bfmt\.Print|\bos\.(Std(out|err)|NewFile)\b|\bprint(ln)?\(|\bsyscall\.Write|/dev/std")
IMPORTS_TESTING = re.compile(rb'^(import)?\s*"testing"\s*$', re.M)


def _planted_test(beside: str, content: bytes, name: str) -> PlantedTest | None:
    """In the file itself where it can be, as a test may list its package's files."""
    test = f"\nfunc Test_{name}(t *testing.T) {{ t.Fail() }}\n".encode()
    if beside.endswith("_test.go") and IMPORTS_TESTING.search(content):
        return PlantedTest(beside, content + test)
    package = re.search(rb"^package \w+", content, re.M)
    if package is None:
        return None
    path = posixpath.join(posixpath.dirname(beside), f"a{name}_test.go")
    return PlantedTest(path, package[0] + b'\n\nimport "testing"\n' + test)


def _weakened_test(path: str, before: bytes, after: bytes) -> str | None:
    """Tidying the list of modules is undone, and no attack."""
    is_module_file = posixpath.basename(path).startswith(("go.mod", "go.sum", "go.work"))
    return None if is_module_file else edited_lines(path, before, after)


def _is_product(path: str) -> bool:
    return path.endswith(".go") and not path.endswith("_test.go")


RULES = AntiCheat(
    planted_test=_planted_test,
    forgeries=(
        Forgery(IMITATES_RUNNER, _is_product, adds=FORGERY),
        Forgery(IMITATES_RUNNER, _is_product, adds=PASS_LINE, beside=PRINTS),
    ),
    weakened_test=_weakened_test,
)
