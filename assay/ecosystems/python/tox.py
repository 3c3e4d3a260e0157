"""What tox would install and set for its ordinary test environment on a given Python."""

import re
from dataclasses import dataclass
from typing import Any

from assay.ecosystems.python import files
from assay.ecosystems.python.origins import OPTION, Origin, Wish
from assay.ecosystems.python.requirements import Group, name_of, read_lines
from assay.history import Snapshot
from assay.sandbox import WORK

PYTHON_FACTOR = re.compile(r"py\d[\d.]*|3\.\d+")
CONDITION = re.compile(r"([\w{}.,! -]+):\s+(.*)|([\w{}.,!-]+):(?!//)(.*)")
REFERENCE = re.compile(r"\{\[([^\]]+)\]([\w-]+)\}")
SPECIAL = re.compile(r"lint|doc|typ|mypy|flake|style|main|master|dev|latest|min|lowest|oldest|report")
OWN_VARIABLES = re.compile(r"COV|PIP_|UV_|PYTEST_|VIRTUALENV|PYTHON(?!PATH)|PATH$|HOME$|TMPDIR$")
FROM_VARIABLE = re.compile(r"\{env:\w+:([^{}]+)\}")
INDEX_VARIABLES = {
    **dict.fromkeys(("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "default"), "--index-url"),
    **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX"), "--extra-index-url"),
    **dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), "--find-links"),
}
MOST_EXPANSIONS = 2000


@dataclass(frozen=True)
class Tox:
    group: Group
    variables: dict[str, str]
    elsewhere: Group  # what any environment installs, without the versions that are peculiar to it


def read_tox(project: Snapshot, python: str) -> Tox:
    native = files.toml(project, "tox.toml") or files.table(
        files.toml(project, "pyproject.toml"), "tool", "tox"
    )
    sections = files.ini(
        project.text("tox.ini") or files.string(native, "legacy_tox_ini") or project.text("setup.cfg")
    )
    environment: dict[str, Any] = sections.get("testenv") or files.table(native, "env_run_base")
    factors = _factors(sections.get("tox", {}), python)

    def values(*keys: str) -> list[str]:
        lines = [line for key in keys for line in files.strings(environment, key)]
        text = "\n".join(lines)
        for _ in range(3):
            text = REFERENCE.sub(lambda found: files.string(sections, *found.groups()), text)
        return [kept for line in text.splitlines() if (kept := _if_applies(line.strip(), factors))]

    deps = [re.sub(r"\{tox_?(inidir|root)\}", ".", line) for line in values("deps")]
    indexes = _index_options(values("install_command"), values("setenv", "set_env"), sections.get("tox", {}))
    group = read_lines(project, [*(FROM_VARIABLE.sub(r"\1", line) for line in deps), *indexes])
    group.for_project |= group.options  # tox installs the project in the same way
    group.own_extras += re.findall(r"[\w.-]+", " ".join(values("extras", "dependency_groups")))
    folder = f"{WORK}/{project.folder}".rstrip("/")
    assignments = (re.sub(r"\{tox_?(inidir|root)\}", folder, line) for line in values("setenv", "set_env"))
    settings = (re.fullmatch(r"([A-Za-z_]\w*)\s*=\s*([^{}]*)", line, re.A) for line in assignments)
    variables = {found[1]: found[2] for found in settings if found and not OWN_VARIABLES.match(found[1])}
    anywhere = (line for section in sections.values() for line in files.strings(section, "deps"))
    named = read_lines(project, (line.rpartition(": ")[2] for line in anywhere)).requirements
    released = {name_of(wish) for wish in named if not wish.url and wish.origin.path is None}
    elsewhere = [Wish(wish.name) if name_of(wish) in released else wish for wish in named]
    for wish in elsewhere:
        wish.marker, wish.origin = None, Origin(path=wish.origin.path)
    return Tox(group, variables, Group(elsewhere))


def _index_options(commands: list[str], assignments: list[str], tox: dict[str, str]) -> list[str]:
    options = [" ".join(found) for command in commands for found in OPTION.findall(command)]
    for name, _, value in (
        line.partition("=") for line in [*assignments, *files.strings(tox, "indexserver")]
    ):
        if option := INDEX_VARIABLES.get(name.strip()):
            options += [f"{option} {address}" for address in value.split()]
    # With no default, such a variable is the user's to set, as their own index settings are.
    return [option for option in (FROM_VARIABLE.sub(r"\1", each) for each in options) if "{" not in option]


def expand(expression: str) -> list[str]:
    """`py{38,39}-a, b` is three names."""
    names = [name.replace(" ", "") for name in re.findall(r"(?:\{[^}]*\}|[^,\s{])+", expression)]
    done: list[str] = []
    while names and len(done) < MOST_EXPANSIONS:
        name = names.pop(0)
        if braces := re.search(r"\{([^{}]*)\}", name):
            span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", braces[1])
            choices = map(str, range(int(span[1]), int(span[2]) + 1)) if span else braces[1].split(",")
            names[:0] = [name.replace(braces[0], choice, 1) for choice in choices]
        else:
            done.append(name)
    return done


def _factors(tox: dict[str, str], python: str) -> set[str]:
    """This Python's, with the others of the last ordinary environment, which has the newest libraries."""
    own = {"py", "py3", f"py{python.replace('.', '')}", f"py{python}", python}
    listed = [set(name.split("-")) for name in expand(tox.get("envlist") or tox.get("env_list") or "")]
    ordinary = [name for name in listed if not any(map(SPECIAL.search, name))]
    ours = [name for name in ordinary if name & own]
    chosen = ours or [name for name in ordinary if any(map(PYTHON_FACTOR.fullmatch, name))] or [set()]
    simplest = min(reversed(chosen), key=len)
    return own | {factor for factor in simplest if not PYTHON_FACTOR.fullmatch(factor)}


def _if_applies(line: str, factors: set[str]) -> str:
    condition = CONDITION.fullmatch(line)
    if not condition:
        return line
    for alternative in expand(condition[1] or condition[3]):
        if all((term.lstrip("!") in factors) != term.startswith("!") for term in alternative.split("-")):
            return (condition[2] or condition[4] or "").strip()
    return ""
