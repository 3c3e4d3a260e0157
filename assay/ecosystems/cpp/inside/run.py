"""Runs the tests that the build was made for, and writes an event for each outcome."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .by_case import Program
from .ctest import Registered, registered
from .frameworks import REPORT, CaseOutcome, framework_of, parse
from .targets import capture, read

KEPT_CHARACTERS = 4000
NAMES = "/tmp/.assay-names"
SelectedTests = dict[str, list[Registered]]


def main(*selection: str) -> int:
    built = json.loads(read(os.environ["ASSAY_BUILT"]))
    passed = failed = 0
    with open(Path(os.environ["ASSAY_REPORT_DIR"], "events.jsonl"), "a") as events:
        for test, status, message in _outcomes(built):
            message = "" if status == "passed" else message.strip()[-KEPT_CHARACTERS:]
            print(json.dumps([status, test, message]), file=events, flush=True)
            passed += status == "passed"
            if status in ("failed", "unloadable"):
                failed += 1
                print(f"{status.upper()} {test}\n{message}\n", flush=True)
    if not (passed or failed):
        print(f"No test that CMake builds or registers ran for {', '.join(selection)}.")
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0)


def _outcomes(built: dict[str, Any]) -> Iterator[CaseOutcome]:
    for prefix, message in built["errors"].items():
        yield CaseOutcome(prefix, "unloadable", message)
    tests = registered(built["build"]) if built["programs"] or built["scripts"] else {}
    for program in built["programs"]:
        for source, outcome in _run_program(program, tests):
            parts = (os.path.relpath(source), program["name"], outcome.case)
            yield outcome._replace(case="::".join(filter(None, parts)))
    for script in built["scripts"]:
        own = [test for test in _all(tests) if {script, os.path.dirname(script)} & test.mentioned]
        if built["failure"] and not own:  # CTest shows no command for a program that is not there
            yield CaseOutcome(os.path.relpath(script), "unloadable", built["failure"])
        for outcome in _ctest(tests, own):
            yield outcome._replace(case=f"{os.path.relpath(script)}::{outcome.case}")


def _run_program(built: dict[str, Any], tests: SelectedTests) -> Iterator[tuple[str, CaseOutcome]]:
    path, selected = built["path"], built["selected"]
    own = [test for test in _all(tests) if test.runs(path) or path in test.mentioned]
    if framework := framework_of(path):
        program = Program(path, built["folder"], framework, [test for test in own if test.runs(path)])
        fixtures = {name for test in own for name in test.properties.get("FIXTURES_REQUIRED", ())}
        _ctest(tests, [t for t in _all(tests) if fixtures & {*t.properties.get("FIXTURES_SETUP", ())}])
        if cases := program.cases():
            files = {case: os.path.normpath(file) for case, file in cases.items()}
            for outcome in program.run([case for case in cases if files[case] not in built["unselected"]]):
                yield _owner(outcome.case, files[outcome.case], selected), outcome
            return
        if program.status < 0:
            crash = CaseOutcome(
                "", "unloadable", f"It dies of signal {-program.status} before its first case."
            )
            yield from ((source, crash) for source in selected)
            return
    if not _all(tests):  # the project runs its test programs by some rule of its own
        status, output = capture(path, cwd=built["folder"])
        yield selected[0], CaseOutcome("main", "failed" if status else "passed", output)
    for outcome in _ctest(tests, own):
        yield selected[0], outcome


def _owner(case: str, file: str, selected: list[str]) -> str:
    """A case may come from a header, or from a GoogleTest too old to name its file."""
    if file in selected:
        return file
    name = case.rpartition(".")[2].partition("/")[0]
    return next((source for source in selected if name in read(source)), selected[0])


def _all(tests: SelectedTests) -> list[Registered]:
    return [test for found in tests.values() for test in found]


def _ctest(tests: SelectedTests, wanted: list[Registered]) -> list[CaseOutcome]:
    """CTest judges these, as their properties say what counts as a pass."""
    outcomes = []
    for folder, found in tests.items():
        if names := {test.name for test in found if test in wanted}:
            Path(NAMES).write_text("".join(f"{name}\n" for name in names))
            Path(REPORT).unlink(missing_ok=True)
            capture("ctest", "--tests-from-file", NAMES, "--output-junit", REPORT, cwd=folder)
            for case in parse(read(REPORT)).iter("testcase"):
                if (name := case.get("name", "")) in names:
                    status = {"run": "passed", "fail": "failed"}.get(case.get("status", ""), "skipped")
                    outcomes.append(CaseOutcome(name, status, case.findtext("system-out", "")))
    return outcomes
