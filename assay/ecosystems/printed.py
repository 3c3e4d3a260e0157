"""Outcomes in what a test program prints: TAP, or a line for each test in one of the common shapes."""

import re
from collections import defaultdict
from typing import NamedTuple

LONGEST_LINE = 1000
MESSAGE_LINES = 40
COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")

POINT = re.compile(r"((?: {4})*)(not )?ok(?: +(\d+)|(?= |$))(?: +-(?= |$))? *(.*)")
PLAN = re.compile(r"1\.\.(\d+) *(#.*)?")
IS_TAP = re.compile(r"^(TAP version \d+|1\.\.\d+ *(#.*)?|(not )?ok \d+( .*)?)$", re.M)
DIRECTIVE = re.compile(r"(?:^| )# *(?:todo.*|skip\S* *(.*))", re.I)

WORDS = {
    **dict.fromkeys(("ok", "pass", "passed", "p"), "passed"),
    **dict.fromkeys(("err", "error", "fail", "failed", "xpass", "f", "e"), "failed"),
    **dict.fromkeys(("skip", "skipped", "ignore", "ignored", "xfail"), "skipped"),
}
_WORD = rf"(?P<word>{'|'.join(word for word in WORDS if len(word) > 1)})"
# The first that matches a line reads it. A bare word must be in capitals, as prose has the same ones.
SHAPES = tuple(
    re.compile(shape)
    for shape in (
        r"\S+:\d+:(?P<name>\w[^:]*):(?P<word>PASS|FAIL|IGNORE)\b.*",  # Unity
        r"\S+:\d+:(?P<word>[PFE]):(?P<name>[^:]+:\w+:\d+): .*",  # Check
        r" *\d+[:.] (?P<name>.*?\S) +(?P<word>ok|FAILED|skipped)(?: \(\S+\))?",  # Autotest
        rf"(?i) *\[ *{_WORD} *\]:? +(?P<name>.+)",
        rf" *(?=[A-Z]{{4}})(?i:{_WORD}):? +(?P<name>.+)",
        rf"(?i) *(?P<name>\w.*?) *(?:(?<!\.)\.{{3,}} *\[? *|: +\[? *| \[ *){_WORD} *\]?\.?",
    )
)
SUMMARY = re.compile(r"\d+(?:/\d+)?(?:$|,| (?:tests?|of)\b)|\S+ \(exit status: \d+\)$", re.I)
# What follows a name on one line and not on another: a time, or the place of a failure.
AFTER_NAME = re.compile(r":? \([^()]*\d ?(?:[mnuµ]?s|sec\w*)\)$| in \S+/\S+\.\w+$")


class PrintedCase(NamedTuple):
    name: str
    status: str
    message: str = ""


class Printed(NamedTuple):
    cases: list[PrintedCase]
    complete: bool | None  # None where the format cannot tell


def read_printed(output: str) -> Printed:
    lines = _lines(output)
    return read_tap(output) if any(map(IS_TAP.match, lines)) else Printed(_by_shape(lines), None)


def read_tap(output: str) -> Printed:
    """The points of a subtest are its assertions, unless they are subtests in turn."""
    lines = _lines(output)
    points = _points(lines)
    waiting: dict[int, list[PrintedCase]] = defaultdict(list)  # by depth, for the point that closes them
    failures: dict[int, str] = defaultdict(str)
    count = deepest = 0
    for (index, point), (end, _) in zip(points, [*points[1:], (len(lines), None)], strict=False):
        depth = len(point[1]) // 4
        count += not depth
        case = _tap_case(point, count, lines[index:end][:MESSAGE_LINES])
        has_children, deepest = deepest > depth, depth
        inner, inner_failures = waiting.pop(depth + 1, []), failures.pop(depth + 1, "")
        if case.status == "failed":
            case = case._replace(message=inner_failures or case.message)
            failures[depth] += f"{case.message}\n"
        if has_children or not depth:
            waiting[depth] += [case, *(each._replace(name=f"{case.name}::{each.name}") for each in inner)]
    plans = [int(plan[1]) for plan in map(PLAN.fullmatch, lines) if plan]
    bailed = any(line.lstrip().lower().startswith("bail out!") for line in lines)
    return Printed(waiting[0], bool(plans) and sum(plans) == count and not bailed)


def _lines(output: str) -> list[str]:
    return [line[:LONGEST_LINE].rstrip() for line in COLOUR.sub("", output).split("\n")]


def _points(lines: list[str]) -> list[tuple[int, re.Match[str]]]:
    """A point's diagnostics may quote others. So may the braces after it, where a subtest comes second."""
    points: list[tuple[int, re.Match[str]]] = []
    closing = None
    for index, line in enumerate(lines):
        indent = line[: len(line) - len(line.lstrip())]
        if closing and (not line or line.startswith(closing[0])):
            closing = None if line == "".join(closing) else closing
        elif point := POINT.fullmatch(line):
            points.append((index, point))
            closing = (indent, "}") if line.endswith(" {") and f"{indent}}}" in lines[index:] else None
        elif indent and line == f"{indent}---":
            closing = (indent, "...")
    return points


def _tap_case(point: re.Match[str], count: int, lines: list[str]) -> PrintedCase:
    description = re.split(r"(?:^| )# ", point[4].removesuffix(" {"))[0]
    if directive := DIRECTIVE.search(point[4]):
        description = point[4][: directive.start()]
    name = re.sub(r"\\([\\#])", r"\1", description).strip() or f"#{point[3] or count}"
    if directive:
        return PrintedCase(name, "skipped", directive[1] or "")
    return PrintedCase(name, "failed", "\n".join(lines)) if point[2] else PrintedCase(name, "passed")


def _by_shape(lines: list[str]) -> list[PrintedCase]:
    found = [
        (index, next(filter(None, (s.fullmatch(line) for s in SHAPES)), None))
        for index, line in enumerate(lines)
    ]
    outcomes = [(index, shape) for index, shape in found if shape and not SUMMARY.match(shape["name"])]
    cases = []
    for (index, shape), (end, _) in zip(outcomes, [*outcomes[1:], (len(lines), None)], strict=False):
        status = WORDS[shape["word"].lower()]
        message = "\n".join(lines[index:end][:MESSAGE_LINES]) if status == "failed" else ""
        cases.append(PrintedCase(AFTER_NAME.sub("", shape["name"]).strip(), status, message))
    return cases
