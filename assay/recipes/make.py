"""A Makefile's plain rules and variables. Functions, such as `$(shell)`, are never called."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from assay.history import Snapshot
from assay.recipes import files
from assay.recipes.drafts import (
    LONGEST_VALUE,
    MOST_LEGS,
    MOST_NESTING,
    SECRET_NAME,
    UNKNOWN,
    Script,
    bounded,
    replace_all,
    unset,
)

FILES = ("GNUmakefile", "makefile", "Makefile")
ASSIGNMENT = re.compile(r"(export\s+)?(?:override\s+)?([\w.-]+)\s*(:{0,2}=|[?+!]=)\s*(.*)")
RULE = re.compile(r"([^:=#]+)::?([^;]*)(?:;(.*))?")
INCLUDE = re.compile(r"[-s]?include\s+(.*)")
REFERENCE = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\}|([^({]))")
DOLLAR = "\0"  # a `$$`, until the rest is expanded
BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "c++", "$": DOLLAR}


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Makefile:
    project: Snapshot
    rules: dict[str, Rule] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)

    def scripts(self, targets: list[str], given: Mapping[str, str]) -> Iterator[Script]:
        """What making them runs, prerequisites first. `given` outranks the file's own variables."""
        done: set[str] = set()
        for target in targets or [name for name in self.rules if not name.startswith(".")][:1]:
            yield from self._scripts(target, given, done, MOST_NESTING)

    def _scripts(self, target: str, given: Mapping[str, str], done: set[str], depth: int) -> Iterator[Script]:
        rule = self.rules.get(target)
        if not rule or target in done or not depth:
            return
        done.add(target)
        given = {**rule.variables, **given}
        scope = {**self.variables, **given, "@": target}
        for prerequisite in _expand(" ".join(rule.prerequisites), scope).split():
            yield from self._scripts(prerequisite, given, done, depth - 1)
        exported = {name: _expand(scope[name], scope) for name in sorted(self.exported & scope.keys())}
        for line in rule.lines:
            yield Script(_expand(line, scope).lstrip("@-+ \t"), self.project.folder, exported)


def read(project: Snapshot) -> Makefile:
    makefile = Makefile(project, variables={"CURDIR": ".", "PWD": "."})
    paths = [name for name in FILES if name in project.files][:1]
    for path in islice(paths, MOST_LEGS):
        text = re.sub(r"\\\n\s*", " ", files.text(project, path))
        paths += _read_lines(makefile, text.splitlines())
    return makefile


def _read_lines(makefile: Makefile, lines: list[str]) -> list[str]:
    """Returns the files that they include. Conditions are not decided: every branch is read."""
    included, current, in_define = list[str](), list[Rule](), False
    for raw in lines:
        line = raw.partition("#")[0].strip()[:LONGEST_VALUE]
        if in_define or line.startswith("define "):
            in_define = line != "endef"
        elif raw.startswith("\t") and current:
            for rule in current:
                rule.lines.append(raw.strip())
        elif assignment := ASSIGNMENT.fullmatch(line):
            _assign(makefile, makefile.variables, assignment)
        elif line.startswith("export "):
            makefile.exported.update(line.split()[1:])
        elif named := INCLUDE.fullmatch(line):
            included += named[1].split()
        elif found := RULE.fullmatch(line):
            targets = _expand(found[1], makefile.variables).split()[:MOST_LEGS]
            current = [makefile.rules.setdefault(target, Rule()) for target in targets]
            for rule in current:
                _add_to_rule(makefile, rule, found[2].strip(), found[3])
    return included


def _add_to_rule(makefile: Makefile, rule: Rule, after_colon: str, line: str | None) -> None:
    if assignment := ASSIGNMENT.fullmatch(after_colon):
        _assign(makefile, rule.variables, assignment)
    else:
        rule.prerequisites.append(after_colon)
        rule.lines += [line] if line else []


def _assign(makefile: Makefile, variables: dict[str, str], assignment: re.Match[str]) -> None:
    export, name, operator, value = assignment.groups()
    old = variables.get(name, makefile.variables.get(name))
    if export:
        makefile.exported.add(name)
    value = value.replace(f"$({name})", bounded(old or ""), 1)
    if operator == "+=":
        value = f"{old or ''} {value}".strip()
    if operator != "?=" or old is None:
        variables[name] = UNKNOWN if operator == "!=" else bounded(value)


def _expand(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2] or found[3] or ""
        if name in variables or name in BUILT_IN:
            return variables.get(name, BUILT_IN.get(name, ""))
        # A plain name that nothing sets is empty, and usually there for the caller to set.
        return unset(name) if SECRET_NAME.search(name) or not re.fullmatch(r"\w+", name) else ""

    for _ in range(MOST_NESTING):
        if "$" not in text:
            break
        text = replace_all(REFERENCE, value, bounded(text), LONGEST_VALUE)
    return re.sub(r"\$[({].*", UNKNOWN, text).replace(DOLLAR, "$")
