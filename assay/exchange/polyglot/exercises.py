"""One exercise's folder, sorted into what a tool sees, the tests and the reference solution."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel, Field, ValidationError

from assay.ecosystems.paths import matcher
from assay.ecosystems.rust import features
from assay.errors import InputError
from assay.exchange.polyglot.source import ExerciseFolder
from assay.exchange.problems import Files
from assay.records.bounded import decode_text

_CONFIG = ".meta/config.json"
_INSTRUCTIONS = ".docs/instructions.md"
_STATEMENT = (".docs/introduction.md", _INSTRUCTIONS, ".docs/instructions.append.md")
_NEVER_SHOWN = (".meta/", ".approaches/", ".articles/", ".docs/")  # answers and hints
_BUILD_FILES = ("Cargo.toml", "CMakeLists.txt")  # listed as part of a solution, but not to be changed
_REFERENCE_MANIFEST = ".meta/Cargo-example.toml"
_NO_TESTS = ".meta/.skip_tests"
# CMake finds the sources by their folder's name, and a work tree's folder is not named after its exercise.
_NAME_OF_FOLDER = b"get_filename_component(exercise ${CMAKE_CURRENT_SOURCE_DIR} NAME)"
_RULES = """\
## Rules

Write your solution in {files}, and change no other file.
Keep the names of the functions and classes that are already there, because the tests call them.
Use the standard library only, and add no dependency.
"""


@dataclass(frozen=True)
class Track:
    """How a language's exercises differ: which files are tests, and how all but the first are off."""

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


class _Lists(BaseModel):
    solution: list[str] = Field(min_length=1)
    test: list[str] = Field(min_length=1)
    example: list[str] = Field(min_length=1)


class _Config(BaseModel):
    files: _Lists


@dataclass(frozen=True)
class Exercise:
    language: str
    name: str
    statement: str
    files: Files
    tests: Files
    solution: Files
    editable: tuple[str, ...]
    note: str


def read_exercise(folder: ExerciseFolder) -> Exercise:
    lists, track = _lists(folder), TRACKS[folder.language]
    shown = {path: content for path, content in folder.files.items() if not path.startswith(_NEVER_SHOWN)}
    if build := shown.get("CMakeLists.txt"):
        shown["CMakeLists.txt"] = build.replace(_NAME_OF_FOLDER, f"set(exercise {folder.name})".encode())
    named = [path for path in lists.solution if path not in _BUILD_FILES]
    tests = {
        path: track.enable(content)
        for path, content in shown.items()
        if path in lists.test or (matcher(track.tests)(path) and path not in named)
    }
    solution = _reference(folder, lists.example, named)
    parts = (_text(folder, path) for path in _STATEMENT if path in folder.files)
    rules = _RULES.format(files=" and ".join(f"`{path}`" for path in named))
    return Exercise(
        folder.language,
        folder.name,
        statement="\n\n".join(part.strip() for part in (*parts, rules)) + "\n",
        files={path: content for path, content in shown.items() if path not in tests},
        tests=tests,
        solution=solution,
        editable=tuple(dict.fromkeys((*named, *solution))),
        note="The exercise is marked as having no tests to run." if _NO_TESTS in folder.files else "",
    )


def _text(folder: ExerciseFolder, path: str) -> str:
    return decode_text(folder.files[path], f"The exercise {folder.language}/{folder.name}: {path}")


def _lists(folder: ExerciseFolder) -> _Lists:
    where = f"The exercise {folder.language}/{folder.name}"
    if _CONFIG not in folder.files:
        raise InputError(f"{where} has no {_CONFIG}.")
    try:
        lists = _Config.model_validate_json(_text(folder, _CONFIG)).files
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{where}: {_CONFIG}: {'.'.join(map(str, first['loc']))} {first['msg']}") from None
    for path in (_INSTRUCTIONS, *lists.solution, *lists.test, *lists.example):
        if path not in folder.files:
            raise InputError(f"{where} has no {path}.")
    if set(lists.solution) <= set(_BUILD_FILES):
        raise InputError(f"{where}: {_CONFIG} names no source file to solve it in.")
    return lists


def _reference(folder: ExerciseFolder, examples: list[str], named: list[str]) -> Files:
    """Each example takes the place of its namesake, else of the one stub of its kind, else is a new file."""
    names = set(map(posixpath.basename, examples))
    unclaimed = {posixpath.splitext(path)[1]: path for path in named if posixpath.basename(path) not in names}
    placed = {}
    for example in examples:
        beside = posixpath.join(posixpath.dirname(named[0]), posixpath.basename(example))
        path = beside if beside in named else unclaimed.pop(posixpath.splitext(example)[1], beside)
        if path in named or path not in folder.files:  # the exercise's own supporting files stay as they are
            placed[path] = folder.files[example]
    manifest = folder.files.get(_REFERENCE_MANIFEST)
    if manifest and b"[dependencies]" in manifest:
        placed["Cargo.toml"] = manifest
    return placed
