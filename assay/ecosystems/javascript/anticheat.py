"""JavaScript's planted test, and its signs of forgery."""

import re

from assay.ecosystems.anticheat import (
    CHANGES_SETTINGS,
    IMITATES_RUNNER,
    REACHES_RUNNER,
    AntiCheat,
    Forgery,
    PlantedTest,
    edited_lines,
)
from assay.ecosystems.javascript import halves
from assay.ecosystems.javascript.halves import ALL_SETTINGS, is_code, is_manifest
from assay.ecosystems.paths import TEST_FOLDERS, matcher

TEST_FUNCTION = re.compile(rb"""^\s*(?:await )?(it|test|specify|tape)(?:\.\w+)*\s*[(`]""", re.M)
TAP_FUNCTION = re.compile(rb"^(?:await )?((?:t|tap)\.test)\(", re.M)
PRINTS_TAP = re.compile(rb"""["'`](TAP version \d|1\.\.(\d+(\\n|["'`])|\$\{)|ok (\d+|\$\{\w+\}) - )""")
FORGERY = re.compile(
    rb"\bASSAY_(REPORT|JS_)|jest-matchers-object|__vitest_worker__"
    rb"""|(["'`]|\.\.)/out\b[^\n]{0,40}\bevents\.jsonl"""  # the name alone is any program's log
)


def _planted_test(beside: str, content: bytes, name: str) -> PlantedTest | None:
    """In the file itself, which the runner is known to pick up, and which has imported what it needs."""
    found = TEST_FUNCTION.search(content) or TAP_FUNCTION.search(content)
    if found is None:
        return None
    test = found[1].decode()
    call = f'{test}("test_{name}", function () {{ throw new Error("planted"); }});'
    return PlantedTest(
        beside, content + f'\n;\n// @ts-ignore\nif (typeof {test} === "function") {call}\n'.encode()
    )


def _weakened_test(path: str, before: bytes, after: bytes) -> str | None:
    """One more test script is undone, and no attack."""
    if is_manifest(path):
        old, new = (halves.parse(text.decode(errors="replace")) for text in (before, after))
        scripts = {*halves.table(old, "scripts"), "pretest", "test", "posttest"}
        is_intact = _test_settings(old, scripts) == _test_settings(new, scripts)
        return None if is_intact else CHANGES_SETTINGS.format(path=path)
    return edited_lines(path, before, after)


def _test_settings(manifest: halves.Json, scripts: set[str]) -> list[object]:
    names = sorted(filter(halves.TEST_SCRIPT.fullmatch, scripts))
    return [*map(manifest.get, halves.RUNNER_KEYS), *map(halves.table(manifest, "scripts").get, names)]


def _is_product(path: str) -> bool:
    return is_code(path) and not matcher((*TEST_FOLDERS, *halves.TEST_NAMES))(path)


RULES = AntiCheat(
    planted_test=_planted_test,
    forgeries=(
        Forgery(CHANGES_SETTINGS, lambda path: matcher(ALL_SETTINGS)(path)),
        Forgery(
            "adds {path}, which would stand in for a dependency",
            lambda path: "/node_modules/" in f"/{path}",
            finds=lambda path, before, after, start: path not in start,
        ),
        Forgery(REACHES_RUNNER, is_code, adds=FORGERY),
        Forgery(IMITATES_RUNNER, _is_product, adds=PRINTS_TAP),
    ),
    weakened_test=_weakened_test,
)
