"""What a project's tox settings, CI configuration and noxfile install. They are read, never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from assay.ecosystems.python import files
from assay.ecosystems.python.origins import OPTION, Dependency, PackageOrigin, name_of, without_login
from assay.ecosystems.python.requirement_files import RequirementGroup, read_lines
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
CI_FILE = re.compile(
    r"(\.github/workflows/[^/]*|\.travis|\.circleci/config|\.gitlab-ci|azure-pipelines|\.?appveyor)\.ya?ml$|noxfile\.py$"
)
INSTALL = re.compile(r"\bpip3? install (.*)|\bsession\.install\(([^)]*)\)")
# The words of the next command on the line, and the values of options, are not the names of packages.
COMMAND = re.compile(r"""(?:"[^"]*"|'[^']*'|#egg|[^;&|#])*""")
WORD = re.compile(r""""([^"]*)"|'([^']*)'|((?:\$\{\{.*?\}\}|[^\s"',])+)""")
TAKES_VALUE = re.compile(
    r"-[rciftpC]|--(?:[\w-]*(?:index-url|(?<!no-cache)-dir|-binary|-strategy|-host|-version|-bar|-action)"
    r"|requirement|constraint|(?:default-)?index|find-links|target|prefix|root|src|python|platform|group|extra"
    r"|proxy|cert|log|retries|timeout|config-settings|resolution|prerelease|use-feature|use-deprecated)"
)


@dataclass(frozen=True)
class Tox:
    group: RequirementGroup
    variables: dict[str, str]
    elsewhere: RequirementGroup  # what any environment installs, without the versions that are peculiar to it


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
    released = {
        name_of(dependency) for dependency in named if not dependency.url and dependency.origin.path is None
    }
    elsewhere = [
        Dependency(dependency.name) if name_of(dependency) in released else dependency for dependency in named
    ]
    for dependency in elsewhere:
        dependency.marker, dependency.origin = None, PackageOrigin(path=dependency.origin.path)
    return Tox(group, variables, RequirementGroup(elsewhere))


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


def ci_text(project: Snapshot) -> str:
    root = Snapshot(project.store, project.tree)
    return "\n".join(root.text(path) for path in root.files if CI_FILE.match(path))


def installed_in_ci(project: Snapshot) -> RequirementGroup:
    group = RequirementGroup()
    for shell, nox in INSTALL.findall(ci_text(project).replace("\\\n", " ")):
        lines = list(_lines(COMMAND.findall(shell)[0] if shell else nox))
        options = [line for line in lines if OPTION.match(line)]
        rest = [line for line in lines if line not in options]
        if any("$" in line for line in rest):
            continue
        # A job that takes nightly builds says nothing of where the project's packages come from.
        known = (option for option in options if "--pre" not in rest and "$" not in without_login(option))
        found = read_lines(project, [*rest, *known])
        # Other jobs may install the project in other ways, so no index is ruled out.
        is_for_project = any(line.startswith((".", "-r", "--requirement")) for line in rest)
        group.extend(
            replace(found, for_project=found.for_project.opened if is_for_project else PackageOrigin())
        )
    return group


def _lines(command: str) -> Iterator[str]:
    """As a requirements file would have them: each option with its value."""
    words = map("".join, WORD.findall(command))
    for word in words:
        yield f"{word} {next(words, '')}" if TAKES_VALUE.fullmatch(word) or word.endswith("=") else word
