"""Lists of requirements, in the dialect of pip's files that tox, CI scripts and manifests share."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from assay.history import Snapshot

INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S+)")
CONSTRAIN = re.compile(r"(?:-c|--constraint)[\s=]*(\S+)")
THIS_PROJECT = re.compile(r"(?:file:)?\./?(?:\[(.*)\])?")
EGG = re.compile(r"(\w+\+\w+://[^#\s]+)#egg=([\w.-]+)")


@dataclass
class Group:
    requirements: list[Requirement] = field(default_factory=list)
    own_extras: list[str] = field(default_factory=list)  # as in `.[test]`
    constraints: list[Requirement] = field(default_factory=list)

    def extend(self, other: "Group") -> None:
        self.requirements += other.requirements
        self.own_extras += other.own_extras
        self.constraints += other.constraints


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def parse(text: str) -> Requirement | None:
    # Old installers took `>=1.*`; today's parsers do not.
    text = re.sub(r"(>=|<=|>|<|~=)\s*([\d.]+)\.[*x]", r"\1\2", text)
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def read_lines(project: Snapshot, lines: Iterable[str], origin: tuple[str, ...] = ("",)) -> Group:
    """`origin` is the chain of files that included these lines."""
    group = Group()
    for raw in lines:
        line = re.sub(r"(^|\s)#.*|\s--hash\S*|^(-e|--editable)[\s=]*", "", raw.strip()).strip()
        if included := INCLUDE.fullmatch(line):
            group.extend(read_file(project, included.group(1), origin))
        elif constrained := CONSTRAIN.fullmatch(line):
            group.constraints += read_file(project, constrained.group(1), origin).requirements
        elif own := THIS_PROJECT.fullmatch(line):
            group.own_extras += re.findall(r"[\w.-]+", own.group(1) or "")
        elif requirement := parse(EGG.sub(r"\2 @ \1", line)):
            if requirement.url and not re.match(r"(\w+\+)?(https?|ssh|git)://", requirement.url):
                requirement.url = None  # a folder of this repository, which is found by its name
            group.requirements.append(requirement)
    return group


def read_file(project: Snapshot, path: str, origin: tuple[str, ...] = ("",)) -> Group:
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin[-1]), path))
    if path in origin:
        return Group()
    return read_lines(project, project.text(path).replace("\\\n", " ").splitlines(), (*origin, path))
