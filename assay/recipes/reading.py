"""Finding a tree's recipe files, and making jobs of them."""

import functools
import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from assay.history import Snapshot
from assay.recipes import circleci, containers, github, gitlab, nox, tox, travis
from assay.recipes.commands import CommandReader, Shell
from assay.recipes.drafts import Draft, Script, settable
from assay.recipes.recipe import Command, Job, Purpose, Recipe, Service

SYSTEMS = (github, gitlab, circleci, travis)
# Read only as text, for the packages and versions that they mention.
OTHER_FILES = re.compile(r"(azure-pipelines|\.?appveyor)\.ya?ml|noxfile\.py")
CI_FILE = re.compile("|".join(sign.pattern for sign in (*(each.FILE for each in SYSTEMS), OTHER_FILES)))
TEST_TARGET = re.compile(
    r"(.*[_-])?(unit|integration)?(tests?|check|cover(age)?)([_-].*)?|unit|integration|ci"
)
UNUSUAL = re.compile(
    r"nightly|release|publish|deploy|bench|fuzz|e2e|docs?\b|lint|downstream|upstream|cover|cron|wheel", re.I
)
PLAIN = re.compile(r"(run[_ -]?)?(unit[_ -]?)?tests?|build|ci|linux", re.I)
APT_PACKAGE = re.compile(r"([a-z0-9][a-z0-9+.-]+)(?:[=:/].*)?")
INIT_SCRIPTS = "/etc/init.d/"
MOST_DRAFTS = 400


@functools.lru_cache(maxsize=8)
def read_recipe(project: Snapshot) -> Recipe:
    """CI's files are the repository's. The others are the project's, and then those at the root."""
    root = Snapshot(project.store, project.tree)
    reader, jobs = CommandReader(root), list[Job]()
    homes = list(dict.fromkeys((project, root)))
    local = (draft for home in homes for draft in _local_drafts(home, reader))
    for draft in [*islice(_ci_drafts(root), MOST_DRAFTS), *islice(local, MOST_DRAFTS)]:
        job = _job(root, reader, draft)
        if (job.commands or job.services) and job not in jobs and not reader.is_exhausted:
            jobs.append(job)
    jobs.sort(key=lambda job: (not job.tests, not serves(job, project.folder), _oddness(job)))
    paths = [
        home.locate(path) for home in homes for path in home.files if containers.COMPOSE_FILE.fullmatch(path)
    ]
    paths.sort(key=lambda path: posixpath.basename(path) not in containers.DEFAULT_COMPOSE_FILES)
    composed = (service for path in paths for service in containers.from_compose_file(root, path))
    given = (containers.project_variables(root, path) for path in paths)
    return Recipe(tuple(jobs), tuple(composed), next(filter(None, given), {}))


def ci_text(project: Snapshot) -> str:
    """Of every job, whatever it is for."""
    root = Snapshot(project.store, project.tree)
    return "\n".join(root.text(path) for path in root.files if CI_FILE.fullmatch(path))


def _ci_drafts(root: Snapshot) -> Iterator[Draft]:
    for system in SYSTEMS:
        for path in filter(system.FILE.fullmatch, root.files):
            yield from system.drafts(root, path)


def _local_drafts(home: Snapshot, reader: CommandReader) -> Iterator[Draft]:
    def calling(file: str, name: str, command: str) -> Draft:
        return Draft(home.locate(file), name, [Script(command, home.folder)])

    if tox.environment(home, "3").settings:
        yield calling("tox.ini", "tox", "tox")
    for name in filter(TEST_TARGET.fullmatch, nox.sessions(home)):
        yield calling(nox.FILE, name, f"nox -s {name}")
    for name in sorted(filter(TEST_TARGET.fullmatch, reader.makefile(home.folder).rules), key=len):
        yield calling("Makefile", name, f"make {name}")


def _job(root: Snapshot, reader: CommandReader, draft: Draft) -> Job:
    start = Shell("", dict(draft.variables))
    commands = tuple(reader.read(draft.scripts, start, draft.one_shell))
    leaves = [leaf for command in commands for leaf in command.leaves()]
    packages, services = list(draft.system_packages), list(draft.services)
    for leaf in leaves:
        if leaf.purpose is Purpose.SYSTEM:
            packages += leaf.words[leaf.words.index("install") + 1 :]
        elif leaf.purpose is Purpose.SERVICE or leaf.words[0].startswith(INIT_SCRIPTS):
            services += [
                new for new in _started(root, leaf) if new.kind not in {old.kind for old in services}
            ]
    for_tests = (leaf.variables for leaf in leaves if leaf.purpose is Purpose.TEST)
    own = settable(start.variables)
    names = dict.fromkeys(found[1] for found in map(APT_PACKAGE.fullmatch, packages) if found)
    return Job(
        draft.source,
        draft.name,
        draft.versions,
        tuple(names),
        next(for_tests, own),
        tuple(services),
        commands,
        draft.in_container,
    )


def _started(root: Snapshot, command: Command) -> list[Service]:
    program, *arguments = command.words
    if program == "docker-compose" or command.words[:2] == ("docker", "compose"):
        return containers.from_compose_command(root, command.folder, arguments)
    if program == "docker":
        return containers.from_docker_run(arguments[1:]) if arguments[:1] == ["run"] else []
    if "/" in program and not program.startswith("/"):
        return []  # the project's own
    if program in ("systemctl", "service") or program.startswith(INIT_SCRIPTS):
        names = [program, *arguments] if {"start", "restart"} & set(arguments) else []
        return [Service(kind) for kind in map(containers.kind_of, names) if kind]
    kind = containers.kind_of(program) if re.search(r"(-server|d|_safe|pg_ctl\w*)$", program) else None
    return [Service(kind, arguments=tuple(arguments))] if kind else []


def serves(job: Job, folder: str) -> bool:
    """Whether its tests are the project's, in a repository of several."""
    return any(
        test.folder == folder or (folder and any(folder in word for word in test.words)) for test in job.tests
    )


def _oddness(job: Job) -> tuple[bool, bool, bool]:
    is_unusual = bool(UNUSUAL.search(f"{posixpath.basename(job.source)} {job.name}"))
    is_local = not any(system.FILE.fullmatch(job.source) for system in SYSTEMS)
    return is_unusual, is_local, not PLAIN.fullmatch(job.name)
