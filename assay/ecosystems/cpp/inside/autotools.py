"""Configuring a project, and the tests that its Makefile.am files list."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .cases import SOURCE
from .planned import EXPECTED_FAILURE, KEPT_CHARACTERS, PlannedRun, build_errors, run_id
from .targets import ConfigureError, capture, read

GENERATORS = ("autogen.sh", "bootstrap.sh", "bootstrap", "buildconf")
SWITCH = re.compile(r"--(?:en|dis)able-([\w-]+)")
WANTED = re.compile(r"(unit-?)?test(s|ing|suite)?")
UNWANTED = re.compile(r"valgrind(-tests)?|docs?|documentation|man(pages)?|werror|dependency-tracking")
SHOWN = "TESTS TEST_LOGS check_% %_SOURCES"
SHOW = f"assay-show: ; @: $(foreach name,$(filter {SHOWN},$(.VARIABLES)),$(info $(name)=$($(name))))"


class AutomakeSuite(NamedTuple):
    folder: str
    variables: dict[str, list[str]]

    def listed(self, *names: str) -> list[str]:
        return [word for name in names for word in self.variables.get(name, ())]

    def holds(self, test: str, file: str) -> bool:
        sources = self.listed(re.sub(r"[^\w@]", "_", test) + "_SOURCES")
        return file in (os.path.normpath(os.path.join(self.folder, path)) for path in (test, *sources))


def configure(arguments: list[str], known: set[str]) -> None:
    """A `configure` that the repository lacks is made anew, whatever a tool left in its place."""
    if os.environ["ASSAY_BUILD_SYSTEM"] == "autotools" and os.path.abspath("configure") not in known:
        _generate()
    elif not os.path.isfile("configure"):
        return
    offered = sorted(set(SWITCH.findall(capture("./configure", "--help")[1])))
    switches = [f"--enable-{name}" for name in offered if WANTED.fullmatch(name)]
    switches += [f"--disable-{name}" for name in offered if UNWANTED.fullmatch(name)]
    status, log = capture("./configure", *switches, *arguments)
    if status:
        raise ConfigureError(log[-KEPT_CHARACTERS:])


def _generate() -> None:
    """The project's own script comes second, as many fetch something or go on to configure."""
    status, log = capture("autoreconf", "--force", "--install")
    if status and (script := next(filter(os.path.isfile, GENERATORS), None)):
        _, log = capture("bash", script, env={**os.environ, "NOCONFIGURE": "1"})
    if not os.access("configure", os.X_OK):
        raise ConfigureError(log[-KEPT_CHARACTERS:])


def suites() -> list[AutomakeSuite]:
    found = []
    for folder, _, names in sorted(os.walk(os.getcwd())):
        if "Makefile.am" in names and "\ncheck-TESTS:" in read(f"{folder}/Makefile"):
            _, shown = capture("make", "-s", f"--eval={SHOW}", "assay-show", cwd=folder)
            pairs = re.findall(r"^([\w@]+)=(.*)", shown, re.M)
            found.append(AutomakeSuite(folder, {name: value.split() for name, value in pairs}))
    return found


def runs(found: list[AutomakeSuite], jobs: str, files: list[str]) -> list[PlannedRun]:
    return [run for suite in found for run in _runs(suite, jobs, files)]


def _runs(suite: AutomakeSuite, jobs: str, files: list[str]) -> Iterator[PlannedRun]:
    tests = suite.listed("TESTS")
    chosen = {test: file for file in reversed(files) for test in tests if suite.holds(test, file)}
    helpers = [program for program in suite.listed("check_PROGRAMS") if program not in tests]
    helpers += suite.listed("check_LIBRARIES", "check_LTLIBRARIES", "check_SCRIPTS", "check_DATA")
    if chosen and helpers:
        capture("make", "-k", f"-j{jobs}", *helpers, cwd=suite.folder)
    logs = dict(zip(tests, suite.listed("TEST_LOGS"), strict=False))  # the serial harness has none
    for test, file in sorted(chosen.items()):
        # Without these, one test program that does not compile would keep all the others from running.
        command = ["make", "-s", "check-TESTS", f"TESTS={test}", "check_PROGRAMS=", "check_DATA="]
        run = PlannedRun(run_id(file, test), command, suite.folder)
        if test in logs:
            run.results = os.path.join(suite.folder, logs[test].removesuffix(".log") + ".trs")
        if SOURCE.search(file):
            status, log = capture("make", f"-j{jobs}", test, cwd=suite.folder)
            run.program, run.error = os.path.join(suite.folder, test), build_errors(log) if status else ""
        yield run


def verdict(results: str) -> tuple[int, str] | None:
    """An exit status and the output, from a .trs file. Its driver knows what is expected to fail."""
    outcomes = set(re.findall(r"^:test-result: *(\w+)", read(results), re.M))
    if not outcomes:
        return None
    status = 1 if outcomes - {"PASS", "SKIP", "XFAIL"} else 0 if "PASS" in outcomes else 77
    if outcomes == {"XFAIL"}:
        return status, EXPECTED_FAILURE
    log = read(results.removesuffix(".trs") + ".log")
    return status, re.sub(r"[A-Z]+ \S+ \(exit status: \d+\)\n\Z", "", log)
