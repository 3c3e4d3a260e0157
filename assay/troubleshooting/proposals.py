"""Settings that a tool proposed. They may choose what is installed, and never say what runs or is graded."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from assay.config import FILE_NAME, ConfigFile, EnvironmentSettings, MiningConfig
from assay.ecosystems.ci_setup import TOOL_VARIABLE
from assay.ecosystems.python.names import is_public
from assay.errors import InputError
from assay.history import Snapshot

ALLOWED = {
    "python": 'a version, such as "3.9"',
    "toolchain": 'the version of Node, Go, Rust, Java or the C++ compiler, such as "1.20"',
    "cutoff": 'take packages as of this day, such as "2021-03-31"',
    "packages": "Python requirements to add; only well-known public packages",
    "build_packages": "the same, for building the project",
    "exclude_packages": "Python packages to leave out",
    "constraints": 'bounds on Python packages, such as ["numpy<2"]',
    "groups": "the project's own extras and dependency groups to add",
    "install": "false, if the project is not to be built and installed",
    "conda_packages": 'programs and libraries from conda-forge, such as ["graphviz", "libxml2 2.12.*"]',
    "services": 'servers, such as ["postgres:16", "redis"], or tables of them without `options`',
    "variables": "a table of variables that the repository's files name; each value is one plain word",
}
_CONDA_SPEC = re.compile(r"[a-z0-9_][a-z0-9_.+-]*( ?([<>=!]=?)?\d[\w.*]*(,[<>=!]=?\d[\w.*]*)*)?")
_PLAIN = re.compile(r"[\w.,:/@+=-]{0,200}", re.A)
# Through these, a value would become code, or would pick the programs that run.
_STEERING = re.compile(
    r"HOME|ENV|IFS|PS\d|SHELL\w*|PROMPT\w*|\w*(PATH|OPTS|OPTIONS|FLAGS|PROXY)"
    r"|(ASSAY|BASH|LD_|PERL|PYTHON|NODE_(?!ENV$)|_?J(AVA|DK)|RUST|GTEST|CTEST|JEST|MOCHA|VITEST|TS_NODE)\w*",
    re.I,
)
_USUAL_VARIABLES = ("TZ", "LANG", "LC_ALL", "DJANGO_SETTINGS_MODULE", "MPLBACKEND", "QT_QPA_PLATFORM")


class RefusedProposalError(InputError):
    """The tool is told why, and may try again."""


@dataclass(frozen=True)
class Proposal:
    settings: EnvironmentSettings

    @property
    def changes(self) -> dict[str, object]:
        """As plain data, so that none of the tool's own prose is kept."""
        return self.settings.model_dump(mode="json", exclude_defaults=True)

    def on_top_of(self, own: EnvironmentSettings) -> EnvironmentSettings:
        """Lists add to the user's. Anything else that the user set stands."""
        merged: dict[str, object] = {}
        for key in self.changes:
            new, old = getattr(self.settings, key), getattr(own, key)
            if key == "variables":
                merged[key] = new | old
            elif isinstance(new, tuple) and key != "services":
                merged[key] = tuple(dict.fromkeys((*old, *new)))
            elif key not in own.model_fields_set:
                merged[key] = new
        return own.model_copy(update=merged)


def read_proposal(content: bytes, tree: Snapshot, secrets: Collection[str]) -> Proposal:
    """`secrets` are the names of the variables that hold the user's keys."""
    try:
        file = ConfigFile.parse(content, FILE_NAME)
        proposal = Proposal(file.validate(MiningConfig).environment)
    except InputError as error:
        raise RefusedProposalError(str(error)) from None
    faults = [f"[{table}] is not taken" for table in file.tables if table != "environment"]
    if faults := [*faults, *_faults(proposal.settings, tree, secrets)]:
        raise RefusedProposalError(f"{'; '.join(faults)}.")
    if not proposal.changes:
        raise RefusedProposalError("It sets nothing under [environment].")
    return proposal


def _faults(settings: EnvironmentSettings, tree: Snapshot, secrets: Collection[str]) -> Iterator[str]:
    yield from (f"`{key}` is not taken" for key in sorted(settings.model_fields_set - ALLOWED.keys()))
    added = (*settings.packages, *settings.build_packages)
    for line in (*added, *settings.constraints, *settings.exclude_packages):
        requirement = Requirement(line)
        if requirement.url:
            yield f"{requirement.name} is given an address"
        # Any other name would be sent to the index, and a stranger may have published a package under it.
        elif line in added and not is_public(canonicalize_name(requirement.name)):
            yield f"{requirement.name} is not a well-known public package"
    services = settings.services or ()
    for spec in (*settings.conda_packages, *(name for each in services for name in each.extensions)):
        if not _CONDA_SPEC.fullmatch(spec):
            yield f"{spec!r} is not a conda package's name and version"
    for service in services:
        words = (service.user, service.password, service.root_password, *service.databases)
        if service.options or not all(map(_PLAIN.fullmatch, words)):
            yield f"{service.kind} has `options`, or a name or password that is not one plain word"
    yield from _variable_faults(settings.variables, tree, secrets)


def _variable_faults(variables: dict[str, str], tree: Snapshot, secrets: Collection[str]) -> Iterator[str]:
    for name, value in variables.items():
        if name in secrets or any(secret in value for secret in secrets):
            yield f"{name} names one of the user's secrets"
        elif TOOL_VARIABLE.fullmatch(name) or _STEERING.fullmatch(name):
            yield f"{name} steers a shell, an interpreter or a test runner"
        elif not _PLAIN.fullmatch(value):
            yield f"the value of {name} is not one plain word"
        elif name not in _USUAL_VARIABLES and not tree.holding_words([name], [""]):
            yield f"no file of the repository names {name}"
