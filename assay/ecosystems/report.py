"""One run's outcomes by test id, and the report formats that belong to no one language."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from xml.etree import ElementTree

from assay.ecosystems.printed import Printed, read_printed, read_tap

BUILD_FAILURE = "build-failure.txt"
EXIT_STATUS = "(exit status)"  # the name of a whole program's outcome
EXIT_SKIPPED = 77  # as automake and Meson have it
KEPT_OUTPUT = 4000


class Status(IntEnum):
    """Worst last. A test reported more than once takes its worst status."""

    PASSED = 1
    SKIPPED = 2
    FAILED = 3


@dataclass
class Report:
    statuses: dict[str, Status] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    # Reported collection and compile errors, by the id prefix that they cover; "" covers everything.
    load_errors: dict[str, str] = field(default_factory=dict)

    def add(self, test: str, status: Status, message: str = "") -> None:
        if status > self.statuses.get(test, 0):
            self.statuses[test] = status
            if message:
                self.messages[test] = message

    def having(self, status: Status) -> set[str]:
        return {test for test, found in self.statuses.items() if found is status}

    def unloadable(self, test: str) -> bool:
        return test not in self.statuses and any(
            not prefix or test.startswith((f"{prefix}::", f"{prefix}/", f"{prefix}."))
            for prefix in self.load_errors
        )

    def is_red(self, test: str) -> bool:
        return self.statuses.get(test) is Status.FAILED or self.unloadable(test)


def json_event(line: str | bytes) -> object:
    """None for a line that a crash cut short, or that a test printed."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


Reader = Callable[[Mapping[str, bytes]], Report]  # given what the test command left in OUT
EVENT_STATUSES = {"passed": Status.PASSED, "skipped": Status.SKIPPED, "failed": Status.FAILED}


def read_events(files: Mapping[str, bytes]) -> Report:
    """What Assay's own runners write: a JSON list a line, so that a crash loses nothing before it."""
    report = Report()
    for line in files.get("events.jsonl", b"").split(b"\n"):
        match json_event(line):
            case ["unloadable", str(prefix), str(message)]:
                report.load_errors[prefix] = message
            case [str(status), str(test), str(message)] if status in EVENT_STATUSES:
                report.add(test, EVENT_STATUSES[status], message)
            case ["tap", str(prefix), int(exit_code), str(output)]:
                _add_printed(report, prefix, read_tap(output), exit_code, output)
            case ["printed", str(prefix), int(exit_code), str(output)]:
                _add_program(report, prefix, exit_code, output)
    return report


def _add_program(report: Report, prefix: str, exit_code: int, output: str) -> None:
    """Its exit status is a test too, as lines may show only some of its checks, or misname a failure."""
    status = {0: Status.PASSED, EXIT_SKIPPED: Status.SKIPPED}.get(exit_code, Status.FAILED)
    report.add(f"{prefix}::{EXIT_STATUS}", status, output[-KEPT_OUTPUT:] if exit_code else "")
    if status is not Status.SKIPPED:
        _add_printed(report, prefix, read_printed(output), exit_code, output)


def _add_printed(report: Report, prefix: str, printed: Printed, exit_code: int, output: str) -> None:
    """A run that was cut short covers the tests that had no turn."""
    for case in printed.cases:
        report.add(f"{prefix}::{case.name}", EVENT_STATUSES[case.status], case.message)
    failed = [case.status == "failed" for case in printed.cases]
    if printed.complete is None:  # with no plan, it may have stopped at its first failure
        cut_short = exit_code != 0 and (exit_code < 0 or not any(failed) or failed[-1])
    else:
        cut_short = not printed.complete or (exit_code != 0 and not any(failed))
    if cut_short:
        report.load_errors[prefix] = output[-KEPT_OUTPUT:]


def with_build(build_command: str | None, test_command: str) -> str:
    """A build that fails is reported as such, so that a test that does not compile is red."""
    if not build_command:
        return test_command
    log = f'"$ASSAY_REPORT_DIR/{BUILD_FAILURE}"'
    return f"( {build_command}\n) >{log} 2>&1 || {{ cat {log}; exit 1; }}\nrm {log}\n{test_command}"


def with_steps(steps: Iterable[str], command: str) -> str:
    return "\n".join([*(f"( {step}\n) || exit" for step in steps), command])


def steps_of(command: str) -> list[str]:
    """Those that `with_steps` put before it."""
    steps = []
    while found := re.match(r"(?s)\( (.*?)\n\) \|\| exit\n", command):
        steps.append(found[1])
        command = command[found.end() :]
    return steps


def without_build(command: str) -> str:
    """The test command, less the build and the `before_tests` steps that precede it."""
    return re.sub(r"(?s)\A(\( .*\n\) (\|\| exit|>.*?\nrm [^\n]*)\n)?", "", command)


def read_junit(files: Mapping[str, bytes]) -> Report:
    """What a user's own command writes: JUnit XML, or TAP."""
    report = Report()
    if BUILD_FAILURE in files:
        report.load_errors[""] = files[BUILD_FAILURE][-20_000:].decode(errors="replace")
    for name, content in sorted(files.items()):
        if name.endswith(".xml"):
            try:
                cases = list(ElementTree.fromstring(content).iter("testcase"))
            except (ElementTree.ParseError, LookupError, ValueError):
                continue  # a runner that died half-way passes nothing
            for case in cases:
                _add_case(report, case)
        elif name.endswith(".tap"):
            output = content.decode(errors="replace")
            _add_printed(report, name.removesuffix(".tap"), read_tap(output), 0, output)
    return report


def _add_case(report: Report, case: ElementTree.Element) -> None:
    test = "::".join(filter(None, (case.get("classname"), case.get("name"))))
    problems = [child for child in case if child.tag in ("failure", "error")]
    if problems:
        message = f"{problems[0].get('message', '')}\n{problems[0].text or ''}".strip()
        if problems[0].get("message") == "collection failure":  # pytest's form for a module that did not load
            report.load_errors[test.replace("::", ".")] = message
        else:
            report.add(test, Status.FAILED, message)
    elif case.find("skipped") is not None or case.get("status") in ("notrun", "disabled", "skipped"):
        report.add(test, Status.SKIPPED)
    else:
        report.add(test, Status.PASSED)
