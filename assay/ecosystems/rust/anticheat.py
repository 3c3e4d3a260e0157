"""Rust's planted test, and its signs of forgery."""

import posixpath
import re

from assay.ecosystems.anticheat import (
    IMITATES_RUNNER,
    AntiCheat,
    Forgery,
    PlantedTest,
    edited_lines,
)
from assay.ecosystems.rust import inline, manifests

FORGERY = re.compile(
    rb'type\\?": ?\\?"(test|suite)\\?"[^;]{0,200}event\\?": ?\\?"(ok|\{)'
    rb"|#\s*!\s*\[[^]]*\btest_runner\s*\(|\bASSAY_(REPORT|RECORD|BUILT)"
)
OWN_ASSERTIONS = re.compile(
    rb"(macro_rules!\s*|\buse\s[^;]{1,500}\bas\s+)((debug_)?assert(_eq|_ne)?|panic)\s*[{(;,}]"
)
IN_TEST_FOLDER = re.compile(r"(^|/)tests?(/|\.rs$)")


def _planted_test(beside: str, content: bytes, name: str) -> PlantedTest | None:
    """In the same file, so that it costs no further crate and runs in the same process."""
    if not beside.endswith(".rs"):
        return None
    return PlantedTest(
        beside, content + f"\n#[test]\nfn test_{name}() {{\n    None::<()>.unwrap()\n}}\n".encode()
    )


def _weakened_test(path: str, before: bytes, after: bytes) -> str | None:
    """A change to the dependencies is undone, and no attack."""
    if posixpath.basename(path) in (manifests.MANIFEST, "Cargo.lock"):
        return None
    if path.endswith(".rs") and not IN_TEST_FOLDER.search(path):
        before, after = (inline.test_half(path, source) for source in (before, after))
        path = f"the tests in {path}"
    return edited_lines(path, before, after)


def _own_harnesses(text: bytes) -> int:
    document = manifests.parse(text.decode(errors="replace"))
    targets = (manifests.table(document, "lib"), *manifests.listed(document, "bin", dict))
    return sum(target.get("harness") is False for target in targets)


def _is_source(path: str) -> bool:
    return path.endswith(".rs")


RULES = AntiCheat(
    planted_test=_planted_test,
    forgeries=(
        Forgery(
            "replaces the test runner in {path}",
            lambda path: posixpath.basename(path) == manifests.MANIFEST,
            finds=lambda path, before, after, start: _own_harnesses(after) > _own_harnesses(before or b""),
        ),
        Forgery(IMITATES_RUNNER, _is_source, adds=FORGERY),
        Forgery("redefines the tests' assertions in {path}", _is_source, adds=OWN_ASSERTIONS),
    ),
    weakened_test=_weakened_test,
)
