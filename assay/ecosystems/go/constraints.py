"""Build constraints: the release and the tags under which a change's test files are compiled at all."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.history import Snapshot
from assay.recipes.reading import read_recipe
from assay.toolchains import host_platform

BUILD_LINE = re.compile(r"^//go:build (.{1,500})$", re.M)
OLD_BUILD_LINE = re.compile(r"^// ?\+build (.{1,500})$", re.M)
TAG = re.compile(r"[\w.]+")
RELEASE = re.compile(r"go1\.(\d{1,3})")
# The toolchain sets these, or nobody does.
RESERVED = re.compile(
    r"ignore|race|[am]san|cgo|gc|gccgo|unix|go1\..*|goexperiment\..*|boringcrypto|linux|darwin|windows|\w+bsd"
    r"|dragonfly|solaris|illumos|aix|plan9|js|wasip1|android|ios|zos|hurd|386|amd64.*|arm.*|mips.*|ppc64.*"
    r"|riscv64|s390x|loong64|wasm"
)


class Build(NamedTuple):
    minor: int
    cgo: bool
    tags: tuple[str, ...] = ()


def constraint(source: str) -> str:
    """In today's syntax. Empty for a file that is always built."""
    head = re.split(r"(?m)^package ", source, maxsplit=1)[0]
    if found := BUILD_LINE.search(head):
        return found[1]
    lines = (" || ".join(line.split()).replace(",", " && ") for line in OLD_BUILD_LINE.findall(head))
    return " && ".join(f"({line})" for line in lines)


def holds(expression: str, build: Build) -> bool:
    machine = "arm64" if "aarch64" in host_platform() else "amd64"
    given = {"linux", "unix", "gc", machine, *build.tags, *(["cgo"] if build.cgo else [])}

    def is_set(tag: re.Match[str]) -> str:
        release = RELEASE.fullmatch(tag[0])
        return str(int(release[1]) <= build.minor if release else tag[0] in given)

    python = TAG.sub(is_set, expression).replace("&&", " and ").replace("||", " or ").replace("!", " not ")
    try:
        return _value(ast.parse(python.strip() or "True", mode="eval").body)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return True  # the compiler will say what is wrong


def widest(usual: Build, project: Snapshot, expressions: Sequence[str], oldest: int) -> Build:
    """The first build that takes in the most of these files."""
    if all(holds(each, usual) for each in expressions):
        return usual
    builds = _builds(usual, project, " ".join(expressions), oldest)
    return max(builds, key=lambda build: sum(holds(each, build) for each in expressions))


def _builds(usual: Build, project: Snapshot, text: str, oldest: int) -> Iterator[Build]:
    """The project's own sets of tags come first, as its other files may need the rest of a set."""
    own = {tag for tag in re.findall(r"(?<![!\w.])[\w.]+", text) if not RESERVED.fullmatch(tag)}
    of_jobs = (set(job.build_tags) - {"race"} for job in read_recipe(project).test_jobs)
    tag_sets = [(), *(tuple(sorted(tags)) for tags in (*of_jobs, own))]
    named = sorted(map(int, RELEASE.findall(text)))
    minors = [usual.minor, *(side for minor in named for side in (minor, minor - 1) if side >= oldest)]
    for minor in dict.fromkeys(minors):
        for cgo in dict.fromkeys((usual.cgo, True)):
            yield from (Build(minor, cgo, tags) for tags in dict.fromkeys(tag_sets))


def _value(node: ast.expr) -> bool:
    match node:
        case ast.BoolOp(operator, operands):
            return (all if isinstance(operator, ast.And) else any)(map(_value, operands))
        case ast.UnaryOp(ast.Not(), operand):
            return not _value(operand)
        case ast.Constant(bool(value)):
            return value
    raise ValueError("not a build constraint")
