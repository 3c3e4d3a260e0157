"""Hints from a project's CI configuration and noxfile. They are read as text and never run."""

import re
from collections.abc import Iterator
from dataclasses import replace

from assay.ecosystems.python.origins import OPTION, Origin, without_login
from assay.ecosystems.python.requirements import Group, read_lines
from assay.history import Snapshot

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


def ci_text(project: Snapshot) -> str:
    root = Snapshot(project.store, project.tree)
    return "\n".join(root.text(path) for path in root.files if CI_FILE.match(path))


def installed_in_ci(project: Snapshot) -> Group:
    group = Group()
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
        group.extend(replace(found, for_project=found.for_project.opened if is_for_project else Origin()))
    return group


def _lines(command: str) -> Iterator[str]:
    """As a requirements file would have them: each option with its value."""
    words = map("".join, WORD.findall(command))
    for word in words:
        yield f"{word} {next(words, '')}" if TAKES_VALUE.fullmatch(word) or word.endswith("=") else word
