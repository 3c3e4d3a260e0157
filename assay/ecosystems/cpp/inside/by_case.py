"""Running a test program so that each of its cases gets an outcome."""

import os
import resource
from collections.abc import Iterator, Sequence
from pathlib import Path

from .cases import BY_CASE
from .ctest import Registered
from .frameworks import REPORT, CaseOutcome, Framework, GoogleTest, parse
from .targets import capture, read

CPU_SECONDS = 60  # ends an endless loop; unlike the clock, it does not depend on the machine's load
BATCH = 400  # their names must fit in one argument


class Program:
    def __init__(self, path: str, folder: str, framework: Framework, tests: Sequence[Registered]) -> None:
        """It runs as CTest would run it, but for the arguments that choose cases and reports."""
        self._framework, self._command, self.status = framework, [path], 0
        self._folder = tests[0].folder if tests else folder
        self._variables = {**os.environ, **(tests[0].variables() if tests else {}), BY_CASE: "1"}
        if tests and isinstance(framework, GoogleTest):
            own = (word for word in tests[0].command[1:] if not word.startswith("--gtest_"))
            self._command += own

    def cases(self) -> dict[str, str]:
        return self._framework.cases(self._call)

    def run(self, cases: Sequence[str]) -> Iterator[CaseOutcome]:
        """Together; then each one alone that a crash left without an outcome."""
        for start in range(0, len(cases), BATCH):
            batch = cases[start : start + BATCH]
            outcomes, _ = self._attempt(batch)
            yield from outcomes
            reported = {outcome.case for outcome in outcomes}
            for case in (case for case in batch if case not in reported):
                alone, output = self._attempt([case])
                yield from alone or [
                    CaseOutcome(case, "failed", f"{output}\nEnded with status {self.status}.")
                ]

    def _attempt(self, cases: Sequence[str]) -> tuple[list[CaseOutcome], str]:
        output = self._call(self._framework.only(cases), *self._framework.reporting)
        outcomes = [each for each in self._framework.outcomes(parse(read(REPORT))) if each.case in cases]
        statuses = {outcome.status for outcome in outcomes}
        # It can fail after its last case, in a destructor, say. Catch2 also fails when all were skipped.
        unexplained = self.status and "failed" not in statuses and statuses != {"skipped"}
        return [] if unexplained else outcomes, output

    def _call(self, *arguments: str) -> str:
        Path(REPORT).unlink(missing_ok=True)
        self.status, output = capture(
            *self._command, *arguments, cwd=self._folder, env=self._variables, preexec_fn=_limit
        )
        return output


def _limit() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
