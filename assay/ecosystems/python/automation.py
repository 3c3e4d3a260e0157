"""What a project's tox settings, CI configuration and noxfile install. They are read, never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from assay.ecosystems.python.origins import OPTION, Dependency, PackageOrigin, name_of, without_login
from assay.ecosystems.python.requirement_files import RequirementGroup, read_lines
from assay.history import Snapshot
from assay.recipes import files, tox
from assay.recipes.reading import ci_text
from assay.sandbox import WORK

OWN_VARIABLES = re.compile(r"COV|PIP_|UV_|PYTEST_|VIRTUALENV|PYTHON(?!PATH)|PATH$|HOME$|TMPDIR$")
FROM_VARIABLE = re.compile(r"\{env:\w+:([^{}]+)\}")
INDEX_VARIABLES = {
    **dict.fromkeys(("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "default"), "--index-url"),
    **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX"), "--extra-index-url"),
    **dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), "--find-links"),
}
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
    environment = tox.environment(project, python)
    sections, values = environment.sections, environment.values
    deps = [tox.ROOT.sub(".", line) for line in values("deps")]
    indexes = _index_options(values("install_command"), values("setenv", "set_env"), sections.get("tox", {}))
    group = read_lines(project, [*(FROM_VARIABLE.sub(r"\1", line) for line in deps), *indexes])
    group.for_project |= group.options  # tox installs the project in the same way
    group.own_extras += re.findall(r"[\w.-]+", " ".join(values("extras", "dependency_groups")))
    folder = f"{WORK}/{project.folder}".rstrip("/")
    assignments = (tox.ROOT.sub(folder, line) for line in values("setenv", "set_env"))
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


def _index_options(commands: list[str], assignments: list[str], settings: dict[str, str]) -> list[str]:
    options = [" ".join(found) for command in commands for found in OPTION.findall(command)]
    for name, _, value in (
        line.partition("=") for line in [*assignments, *files.strings(settings, "indexserver")]
    ):
        if option := INDEX_VARIABLES.get(name.strip()):
            options += [f"{option} {address}" for address in value.split()]
    # With no default, such a variable is the user's to set, as their own index settings are.
    return [option for option in (FROM_VARIABLE.sub(r"\1", each) for each in options) if "{" not in option]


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
