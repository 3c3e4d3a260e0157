"""How Exercism's tracks differ: which files are tests, and how all but the first test are switched off."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.ecosystems.rust import features


@dataclass(frozen=True)
class Track:
    tests: tuple[str, ...]  # gitignore patterns; an exercise's own list leaves some out
    switched_off: bytes | None = None  # a regular expression
    switched_on: bytes = b""  # its replacement, which keeps the line numbers
    settings: Mapping[str, object] = field(default_factory=dict)  # as under [environment] in assay.toml
    not_run: tuple[str, ...] = ()  # patterns of tests that are only kept from view

    def enable(self, test_file: bytes) -> bytes:
        return re.sub(self.switched_off, self.switched_on, test_file) if self.switched_off else test_file


_ARGUMENT = rb'\(\s*(?:value\s*=\s*)?(?:"(?:[^"\\]|\\.)*"\s*)?\)'

# The toolchains are those of Aider's own harness, where it names one.
TRACKS = {
    "python": Track(("*_test.py",), settings={"python": "3.11", "guess_packages": False}),
    "cpp": Track(
        ("*_test.cpp", "/test/"),
        rb"#\s*(?:if\s+defined\s*\(?|ifdef)\s*EXERCISM_RUN_ALL_TESTS\b(?:[ \t]*\))?",
        b"#if 1",
    ),
    "go": Track(("*_test.go",), settings={"toolchain": "1.21"}),
    "java": Track(
        ("/src/test/",), rb"@(?:[\w.]+\.)?Disabled\b(?:[ \t]*%s)?" % _ARGUMENT, settings={"toolchain": "21"}
    ),
    # `test.skip` stays: the exercises keep it for tests that most solutions are too slow for.
    "javascript": Track(
        ("*.spec.js",), rb"(?<![\w.$])x(test|it|describe)(?=\s*[(.])", rb"\1", {"toolchain": "20"}
    ),
    "rust": Track(
        ("/tests/", "/benches/"),
        rb'#\[ignore(?:\s*=\s*"(?:[^"\\]|\\.)*")?\]',
        # Tests behind a feature are the exercises' optional extras.
        settings={"variables": {features.VARIABLE: ""}},
        not_run=("/benches/",),
    ),
}
