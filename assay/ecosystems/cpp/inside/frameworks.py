"""For each test framework: how to list a program's cases, run some of them, and read its XML."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol
from xml.etree.ElementTree import Element, ParseError, fromstring

from .targets import read

REPORT = "/tmp/.assay-report.xml"
Call = Callable[..., str]  # runs the program with these arguments, and gives its output


class CaseOutcome(NamedTuple):
    case: str
    status: str
    message: str = ""


class Framework(Protocol):
    reporting: tuple[str, ...]

    def cases(self, call: Call) -> dict[str, str]:
        """The file of each case, where the program tells it."""

    def only(self, cases: Sequence[str]) -> str: ...

    def outcomes(self, report: Element) -> Iterator[CaseOutcome]: ...


class GoogleTest:
    reporting: tuple[str, ...] = (f"--gtest_output=xml:{REPORT}",)

    def cases(self, call: Call) -> dict[str, str]:
        listing = call("--gtest_list_tests", *self.reporting)
        files = {  # since 1.8.1
            f"{suite.get('name')}.{case.get('name')}": case.get("file", "")
            for suite in parse(read(REPORT))
            for case in suite
        }
        suites = re.findall(r"^(\S+\.)(?:  #.*)?\n((?:  .*\n)+)", listing, re.M)
        names = (suite + name for suite, lines in suites for name in re.findall(r"^  (\S+)", lines, re.M))
        return {name: files.get(name, "") for name in names}

    def only(self, cases: Sequence[str]) -> str:
        return f"--gtest_filter={':'.join(cases)}"

    def outcomes(self, report: Element) -> Iterator[CaseOutcome]:
        for case in report.iter("testcase"):
            failures = [failure.text or "" for failure in case.iter("failure")]
            skipped = case.get("status") == "notrun" or case.get("result") == "skipped"
            status = "failed" if failures else "skipped" if skipped else "passed"
            message = "\n".join(failures) or _words(case)
            yield CaseOutcome(f"{case.get('classname')}.{case.get('name')}", status, message)


class Catch3:
    reporting: tuple[str, ...] = ("--reporter", "xml", "--out", REPORT, "--order", "decl", "--rng-seed", "1")

    def cases(self, call: Call) -> dict[str, str]:
        call("--list-tests", *self.reporting)
        listed = parse(read(REPORT)).iter("TestCase")
        return {case.findtext("Name", "").strip(): case.findtext("SourceInfo/File", "") for case in listed}

    def only(self, cases: Sequence[str]) -> str:
        return ",".join(re.sub(r'[\\,\[\]*~"]|^-', r"\\\g<0>", case) for case in cases)

    def outcomes(self, report: Element) -> Iterator[CaseOutcome]:
        for case in report.iter("TestCase"):
            if (result := case.find("OverallResult")) is not None:
                status = "passed" if result.get("skips", "0") == "0" else "skipped"
                status = status if result.get("success") == "true" else "failed"
                yield CaseOutcome(case.get("name", "").strip(), status, _words(case))


class Catch2(Catch3):
    def cases(self, call: Call) -> dict[str, str]:
        listing = call("--list-test-names-only", "--verbosity", "high")
        found = re.findall(r'^(?:"(#.*)"|(.*))\t@(.*):\d+$', listing, re.M)
        return {(quoted or name).strip(): file for quoted, name, file in found}


class Doctest:
    reporting: tuple[str, ...] = ("--reporters=xml", f"--out={REPORT}")

    def cases(self, call: Call) -> dict[str, str]:
        call("--list-test-cases", *self.reporting)
        return {
            case.get("name", ""): case.get("filename", "") for case in parse(read(REPORT)).iter("TestCase")
        }

    def only(self, cases: Sequence[str]) -> str:
        return "--test-case=" + ",".join(re.sub(r"[\\,]", r"\\\g<0>", case) for case in cases)

    def outcomes(self, report: Element) -> Iterator[CaseOutcome]:
        for case in report.iter("TestCase"):
            if (result := case.find("OverallResultsAsserts")) is not None:
                clean = result.get("failures") == "0" and case.find(".//Exception") is None  # before 2.4.7
                passed = result.get("test_case_success", str(clean).lower()) == "true"
                yield CaseOutcome(case.get("name", ""), "passed" if passed else "failed", _words(case))


MARKS: tuple[tuple[tuple[bytes, ...], Framework], ...] = (
    ((b"--list-test-names-only",), Catch2()),
    ((b"--list-listeners", b"libCatch2"), Catch3()),
    ((b"dt-list-test-cases",), Doctest()),
    ((b"list_tests", b"libgtest"), GoogleTest()),  # last, as GoogleMock also serves the others
)


def framework_of(program: str) -> Framework | None:
    content = Path(program).read_bytes()
    return next((framework for marks, framework in MARKS if any(mark in content for mark in marks)), None)


def parse(report: str) -> Element:
    """Empty if the program died before it had written it all."""
    try:
        return fromstring(re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "?", report))
    except ParseError:
        return Element("nothing")


def _words(case: Element) -> str:
    lines = []
    for element in case.iter():
        if element is not case and element.get("line"):
            lines.append(f"{element.get('filename')}:{element.get('line')}: {element.get('name', '')}")
        lines.append((element.text or "").strip())
    return "\n".join(filter(None, lines))
