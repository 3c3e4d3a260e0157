"""What the reader gives."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

TAGS = re.compile(r"(?:^|\s)--?tags[=\s]+([\w.,]+)")


class Purpose(StrEnum):
    SYSTEM = "system"  # installs the distribution's packages
    INSTALL = "install"  # fetches something, which a check cannot
    SERVICE = "service"  # starts a server, or makes its users and databases
    BUILD = "build"  # compiles the project
    PREPARE = "prepare"  # anything else that may change what the tests see
    TEST = "test"
    OTHER = "other"  # lints, prints, publishes


@dataclass(frozen=True)
class Command:
    """One statement of a script, without wrappers such as `sudo`, `uv run` or `coverage run`."""

    text: str  # for a shell, with its pipes and redirections
    words: tuple[str, ...]  # of its first program, expanded; those that only a run could tell are left out
    purpose: Purpose
    folder: str = ""  # from the repository's root
    variables: Mapping[str, str] = field(default_factory=dict)  # all that are set for it
    runs: tuple["Command", ...] = ()  # what it comes to, if it calls Make, tox, nox or a script of the tree

    def leaves(self) -> Iterator["Command"]:
        for command in self.runs:
            yield from command.leaves()
        if not self.runs:
            yield self


@dataclass(frozen=True)
class Port:
    published: int  # which the tests dial on localhost
    own: int  # which the server listens on, under its host names


@dataclass(frozen=True)
class Service:
    kind: str  # postgres, mysql, mariadb, redis, mongodb or memcached; otherwise the image's own name
    image: str = ""  # empty for a server of the CI machine itself
    version: str = ""  # digits and dots
    hosts: tuple[str, ...] = ()  # its names besides localhost
    ports: tuple[Port, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)  # its own, or the inputs of its action
    arguments: tuple[str, ...] = ()
    init_files: tuple[str, ...] = ()  # of the repository, which its image runs on a first start


@dataclass(frozen=True)
class Job:
    """One leg of a CI job's matrix, one tox environment, one nox session or one Make target."""

    source: str  # the file's path
    name: str
    versions: Mapping[str, str]  # by python, node, go, java or rust
    system_packages: tuple[str, ...]  # as apt names them
    variables: Mapping[str, str]  # as its first test command has them
    services: tuple[Service, ...]
    commands: tuple[Command, ...]  # as written, in order
    in_container: bool = False  # it then dials a service by name, and installing one does not start it

    def leaves(self, *purposes: Purpose) -> list[Command]:
        """The commands of these purposes that finally run."""
        return [leaf for command in self.commands for leaf in command.leaves() if leaf.purpose in purposes]

    @property
    def tests(self) -> list[Command]:
        return self.leaves(Purpose.TEST)

    def before(self, test: Command, *purposes: Purpose) -> list[Command]:
        leaves = self.leaves(*Purpose)
        return [leaf for leaf in leaves[: leaves.index(test)] if leaf.purpose in purposes]

    @property
    def build_tags(self) -> tuple[str, ...]:
        """Go's, of all its test commands."""
        lines = (
            " ".join([*(word.replace(" ", ",") for word in test.words), test.variables.get("GOFLAGS", "")])
            for test in self.tests
            if test.words[0] in ("go", "gotestsum", "ginkgo", "richgo")
        )
        return tuple(
            sorted({tag for line in lines for tags in TAGS.findall(line) for tag in tags.split(",") if tag})
        )


@dataclass(frozen=True)
class Recipe:
    jobs: tuple[Job, ...] = ()  # the likeliest to be the ordinary test run first
    composed: tuple[Service, ...] = ()  # of the compose files, whether or not a job starts them
    composed_variables: Mapping[str, str] = field(default_factory=dict)  # those files give the project

    @property
    def test_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.tests]
