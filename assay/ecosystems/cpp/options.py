"""Choosing the options that turn a project's tests on."""

import posixpath
from collections.abc import Iterable, Mapping

from assay.ecosystems.cpp.names import is_test_word, names_tests, words
from assay.ecosystems.cpp.registration import NEGATIONS
from assay.ecosystems.cpp.survey import TRUTHS, Placed, Survey, holds

PLAIN = {"build", "enable", "with", "unit", "make", "include", "add", *NEGATIONS}
# Whether an option with this word, and a framework's name, is on when the framework is a package.
PACKAGED = {"system": True, "external": True, "bundled": False, "internal": False, "download": False}
SPECIAL = {"use", "run", "cuda", "gpu", "mpi", "fuzz", "perf", "stress", "slow", "network", "integration"}
UNWANTED = {"docs", "doc", "documentation", "benchmark", "benchmarks", "bench", "coverage"}
BUILDING = ("add_subdirectory", "add_executable", "target_sources", "set", "list")


def defaults(survey: Survey) -> dict[str, bool]:
    """Of the options whose default is plain."""
    declared = (command.arguments for command in survey.named("option", "cmake_dependent_option"))
    values = {name: rest[1].upper() if len(rest) > 1 else "OFF" for name, *rest in declared}
    return {name: TRUTHS[value] for name, value in values.items() if value in TRUTHS}


def choose(survey: Survey, test_paths: Iterable[str], packaged: set[str]) -> dict[str, bool]:
    """By their names, and then whatever else keeps the changed tests out of the build."""
    chosen = {"BUILD_TESTING": True}
    projects = [command.arguments[0] for command in survey.named("project")]
    own = {word for name in projects for word in (name.lower(), *words(name)) if not is_test_word(word)}
    for name, *_ in (command.arguments for command in survey.named("option", "cmake_dependent_option")):
        if (value := _by_name(words(name), own, packaged)) is not None:
            chosen[name] = value
    tested = {_stem(part) for path in test_paths for part in path.split("/")}
    usual = defaults(survey)
    for name in sorted(tested):
        uses = [c for c in survey.commands if _builds(c) and name in map(_stem, c.arguments)]
        if uses and not any(may_run(command, usual | chosen) for command in uses):
            chosen |= _opening(uses[0], usual | chosen)
    return chosen


def _by_name(name: list[str], own: set[str], packaged: set[str]) -> bool | None:
    """Options for special tests, such as FOO_CUDA_TESTS, keep their defaults."""
    *qualifiers, last = [word for word in name if word not in own] or [""]
    is_positive = NEGATIONS.isdisjoint(qualifiers)
    if {"googletest": "gtest", "catch": "catch2"}.get(last, last) in packaged:
        return next((PACKAGED[word] for word in qualifiers if word in PACKAGED), None)
    if last in UNWANTED:
        return not is_positive
    prefix = 0 if own.intersection(name[:1]) else 1  # it need not be the project's name
    is_plain = is_test_word(last) and PLAIN.issuperset(qualifiers[prefix:]) and name[0] not in SPECIAL
    return is_positive if is_plain or name[-2:] == ["developer", "mode"] else None


def may_run(command: Placed, options: Mapping[str, bool]) -> bool:
    return all(holds(condition, options) is not False for condition in command.conditions)


def _builds(command: Placed) -> bool:
    return command.name in BUILDING or names_tests(command.name)


def _opening(command: Placed, options: dict[str, bool]) -> dict[str, bool]:
    """The options to flip so that a command runs."""
    flipped: dict[str, bool] = {}
    for condition in command.conditions:
        if holds(condition, options | flipped) is False:
            names = [name for name in condition if name in options]
            flips = [{name: not options[name]} for name in names] + [dict.fromkeys(names, True)]
            flipped |= next((f for f in flips if holds(condition, options | flipped | f) is not False), {})
    return flipped if may_run(command, options | flipped) else {}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
