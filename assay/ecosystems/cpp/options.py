"""Choosing the options that turn a project's tests on."""

import posixpath
from collections.abc import Iterable, Mapping

from assay.ecosystems.cpp.names import is_test_word, names_tests, words
from assay.ecosystems.cpp.registration import NEGATIONS
from assay.ecosystems.cpp.survey import TRUTHS, Placed, Survey, holds

# Tests that need more than a compiler, or that are no tests of behaviour.
SPECIAL = {
    *("cuda", "gpu", "mpi", "fuzz", "fuzzer", "fuzzing", "perf", "performance", "bench", "benchmark"),
    *("stress", "slow", "long", "large", "network", "online", "integration", "install", "package"),
    *("system", "external", "use", "run", "valgrind", "coverage", "python", "java", "module", "compile"),
}
UNWANTED = {"docs", "doc", "documentation", "benchmark", "benchmarks", "bench", "coverage"}
BUILDING = ("add_subdirectory", "add_executable", "target_sources", "set", "list")


def defaults(survey: Survey) -> dict[str, bool]:
    """Of the options whose default is plain."""
    declared = (command.arguments for command in survey.named("option", "cmake_dependent_option"))
    values = {name: rest[1].upper() if len(rest) > 1 else "OFF" for name, *rest in declared}
    return {name: TRUTHS[value] for name, value in values.items() if value in TRUTHS}


def choose(survey: Survey, test_paths: Iterable[str]) -> dict[str, bool]:
    """By their names, and then whatever else keeps the changed tests out of the build."""
    chosen = {"BUILD_TESTING": True}
    own = {word for command in survey.named("project") for word in words(command.arguments[0])}
    for command in survey.named("option", "cmake_dependent_option"):
        parts = [word for word in words(command.arguments[0]) if word not in own] or [""]
        is_positive = NEGATIONS.isdisjoint(parts)
        if (is_test_word(parts[-1]) and SPECIAL.isdisjoint(parts)) or parts[-2:] == ["developer", "mode"]:
            chosen[command.arguments[0]] = is_positive
        elif parts[-1] in UNWANTED and is_positive:
            chosen[command.arguments[0]] = False
    tested = {_stem(part) for path in test_paths for part in path.split("/")}
    usual = defaults(survey)
    for name in sorted(tested):
        uses = [c for c in survey.commands if _builds(c) and name in map(_stem, c.arguments)]
        if uses and not any(may_run(command, usual | chosen) for command in uses):
            chosen |= _opening(uses[0], usual | chosen)
    return chosen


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
