"""Hints from a project's CI configuration and noxfile. They are read as text and never run."""

import re

from assay.ecosystems.python.requirements import Group, read_lines
from assay.history import Snapshot

CI_FILE = re.compile(
    r"(\.github/workflows/[^/]*|\.travis|\.circleci/config|\.gitlab-ci|azure-pipelines|\.?appveyor)\.ya?ml$|noxfile\.py$"
)
INSTALL = re.compile(r"\bpip3? install (.*)|\bsession\.install\(([^)]*)\)")
WORD = re.compile(r"""(?:(-[rc])["']?[\s,]*["']?)?((?<=["'])[^"',\s][^"']*(?=["'])|[^\s"',]+)""")


def ci_text(project: Snapshot) -> str:
    root = Snapshot(project.store, project.tree)
    return "\n".join(root.text(path) for path in root.files if CI_FILE.match(path))


def installed_in_ci(project: Snapshot) -> Group:
    commands = (shell or nox for shell, nox in INSTALL.findall(ci_text(project).replace("\\\n", " ")))
    lines = [
        f"{flag}{word}" for command in commands if "$" not in command for flag, word in WORD.findall(command)
    ]
    return read_lines(project, lines)
