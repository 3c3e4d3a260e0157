"""What scoring asks of JavaScript."""

import re

from assay.ecosystems.anticheat import AntiCheat, Paths, Planted, adds_sign
from assay.ecosystems.javascript import halves
from assay.ecosystems.javascript.layout import SETTINGS, is_code, is_manifest
from assay.ecosystems.paths import matcher
from assay.ecosystems.sources import new_declarations

TEST_FUNCTION = re.compile(rb"""^\s*(?:await )?(it|test|specify)(?:\.\w+)*\s*[(`]""", re.M)
DECLARATION = re.compile(
    r"^(?:export (?:default )?|(?:module\.)?exports\.|[\w$]+\.prototype\."
    r"|(?: {2,4}|\t)(?=[\w$ ]+\(.*\{$))"
    r"(?:(?:async|static|public|abstract|get|set|function\*?|class|const|let|interface|type|enum) )*"
    r"(?!(?:if|for|while|switch|catch|return|await)\b)([\w$]+)(?:[^{\n]|\{(?!$))*",
    re.M,
)
FORGERY = re.compile(
    rb"\bASSAY_(REPORT|JS_)|jest-matchers-object|__vitest_worker__"
    rb"""|(["'`]|\.\.)/out\b[^\n]{0,40}\bevents\.jsonl"""  # the name alone is any program's log
)
ALL_SETTINGS = tuple(pattern for patterns in SETTINGS.values() for pattern in patterns)


class JavaScriptAntiCheat(AntiCheat):
    def planted_test(self, beside: str, content: bytes, name: str) -> Planted | None:
        """In the file itself, which the runner is known to pick up, and which has imported what it needs."""
        found = TEST_FUNCTION.search(content)
        if found is None:
            return None
        test = found[1].decode()
        call = f'{test}("test_{name}", function () {{ throw new Error("planted"); }});'
        return Planted(
            beside, content + f'\n;\n// @ts-ignore\nif (typeof {test} === "function") {call}\n'.encode()
        )

    def runner_tampering(
        self, path: str, before: bytes | None, after: bytes, start: Paths = ()
    ) -> str | None:
        if matcher(ALL_SETTINGS)(path):
            return f"changes the test runner's settings in {path}"
        if path not in start and "/node_modules/" in f"/{path}":
            return f"adds {path}, which would stand in for a dependency"
        if is_code(path) and adds_sign(FORGERY, before, after):
            return f"reaches into the test runner from {path}"
        return None

    def weakened_test(self, path: str, before: bytes, after: bytes) -> str | None:
        """One more test script is undone, and no attack."""
        if is_manifest(path):
            old, new = (halves.parse(text.decode(errors="replace")) for text in (before, after))
            scripts = {*halves.table(old, "scripts"), "pretest", "test", "posttest"}
            is_intact = _test_settings(old, scripts) == _test_settings(new, scripts)
            return None if is_intact else f"changes the test runner's settings in {path}"
        return super().weakened_test(path, before, after)

    def needed_names(self, path: str, before: bytes | None, after: bytes, tests: str) -> list[str]:
        found = new_declarations(before, after, tests, DECLARATION) if is_code(path) else []
        return [f"{path}: {declaration}" for declaration in found]


def _test_settings(manifest: halves.Json, scripts: set[str]) -> list[object]:
    names = sorted(filter(halves.TEST_SCRIPT.fullmatch, scripts))
    return [*map(manifest.get, halves.RUNNER_KEYS), *map(halves.table(manifest, "scripts").get, names)]
