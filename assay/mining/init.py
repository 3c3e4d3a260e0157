"""What Assay would infer for a repository, as an `assay.toml` to edit. No test is run.

Every setting in it is a comment, as a pinned value is no longer inferred for each commit's day.
"""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from assay.cache import Cache
from assay.config import MiningConfig
from assay.config.environment import LimitSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView, EnvironmentOption, Failure
from assay.ecosystems.paths import matcher
from assay.ecosystems.routing import Route, routes
from assay.ecosystems.search import version_of
from assay.history import MissingObjectError, Repository, open_repository, walk
from assay.mining.split import split_change
from assay.mining.triage import Triage
from assay.progress import Progress
from assay.records.suite import Selection
from assay.records.task import Protected
from assay.records.verdict import Reason
from assay.sandbox import open_sandbox
from assay.workers import WorkerContext

MOST_CHANGES = 2000
MOST_CANDIDATES = 50
WIDTH = 100
ENVIRONMENT = """\
[environment]
## Programs and libraries from conda-forge.
conda_packages = []
## Shell commands: `setup` runs once, online; `before_tests` before each run of the tests, offline.
setup = []
before_tests = []
## More paths for the test half. A leading ! makes a path source.
test_globs = []"""
TOOLS = """\
[tools.in-house]
command = "our-agent --task-file $ASSAY_PROMPT_FILE"

[tools.aider]
preset = "aider"
model = "gpt-6.2-sol"
api_key_env = "OPENAI_API_KEY\""""


def config_template(repo: str, rev: str, cache: Cache, kind: str, progress: Progress) -> str:
    """It goes by the newest candidate of each project."""
    progress.stage("Reading the history")
    with open_repository(repo, cache) as repository:
        revision = repository.resolve(rev)
        triage = Triage(repository, revision, MiningConfig())
        found = _newest_candidates(repository, revision, triage)
        counts = Counter((route.ecosystem, route.project) for route, _ in found)
        newest = {(route.ecosystem, route.project): (route, change) for route, change in reversed(found)}
        progress.stage("Working out environments", len(counts))
        overrides = []
        with open_sandbox(cache, kind) as sandbox:
            context = WorkerContext(cache, sandbox, repository.store)
            for key, count in counts.most_common():
                route, change = newest[key]
                overrides.append("\n".join(_override(context, route, change, count)))
                progress.advance("projects", route.project or repository.name)
        files = repository.store.entries(repository.store.tree_of(revision))
        patterns = _in_use(triage.protected(MiningConfig().environment), list(files))
        return _template(repository.name, len(found), patterns, overrides)


def _newest_candidates(
    repository: Repository, revision: str, triage: Triage
) -> list[tuple[Route, ChangeView]]:
    changes = list(walk(repository.store.git, revision, Selection(limit=MOST_CHANGES)))
    found = []
    for change in islice((change for change in changes if not triage.skip(change)), MOST_CANDIDATES):
        settings = triage.settings(change)
        try:
            view = split_change(repository, change, triage.protected(settings), settings).view
        except MissingObjectError:
            continue
        route = routes(view, everything=False)[0]
        if not isinstance(route.tests, Failure) or route.tests.reason is Reason.UNSUPPORTED_LANGUAGE:
            found.append((route, view))
    return found


def _in_use(protected: Protected, files: list[str]) -> tuple[str, ...]:
    """The patterns of the test half that match one of these files."""
    patterns = dict.fromkeys(pattern for pattern in protected.paths if not pattern.startswith("!"))
    tests = list(filter(matcher(protected.paths), files))
    return tuple(pattern for pattern in patterns if any(map(matcher((pattern,)), tests)))


def _template(repo: str, candidates: int, test_paths: tuple[str, ...], overrides: list[str]) -> str:
    limits = "".join(f"\n{name} = {value:g}" for name, value in LimitSettings())
    parts = [
        _prose(
            f"What Assay inferred for {repo}, from its newest {candidates} candidates. As it"
            " stands this file changes nothing: remove the # before a table and the settings that you want."
        ),
        f"{_prose('Ceilings for one run of the tests.')}\n[limits]{limits}",
        _prose(f"These are tests: {', '.join(test_paths) or 'no file of this revision'}")
        + f"\n{ENVIRONMENT}",
        *overrides,
        f"{_prose('The tools to compare. They are never read from the mined repository.')}\n{TOOLS}",
    ]
    lines = "\n\n".join(parts).split("\n")
    return "".join(f"{line}\n" if line[:2] in ("", "##") else f"# {line}\n" for line in lines)


def _override(context: WorkerContext, route: Route, change: ChangeView, candidates: int) -> Iterator[str]:
    day, option = change.date[:10], None
    heading = f"{route.project or 'The root folder'}: {candidates} of the candidates."
    if isinstance(route.tests, Failure):
        yield _prose(f"{heading} Assay cannot run {route.tests.detail} by itself, so say how.")
    else:
        option = next(ECOSYSTEMS[route.ecosystem].environments(change, route.project, context.environments))
        outcome = (
            f"failed: {option.lock.detail}" if isinstance(option.lock, Failure) else "would be tried first"
        )
        yield _prose(f"{heading} For {day}, {option.description} {outcome}.")
        yield _prose(f"Its tests run as: {route.tests.command}")
    yield "[[override]]"
    if route.project:
        yield f"path = {_string(route.project)}"
    if option:
        yield f"since = {day}"
        yield from _inferred(route.ecosystem, option)
    else:
        yield 'ecosystem = "custom"'
        yield 'build_command = "make tests"'
        yield 'test_command = \'run-tests --junit "$ASSAY_REPORT" "$@"\''


def _inferred(name: str, option: EnvironmentOption) -> Iterator[str]:
    if not isinstance(option.lock, Failure):
        version = version_of(option.lock.toolchain, ECOSYSTEMS[name].toolchain_package)
        yield f"{'python' if name == 'python' else 'toolchain'} = {_string(version)}"
    if option.variables:
        pairs = (f"{variable} = {_string(value)}" for variable, value in option.variables.items())
        yield f"variables = {{ {', '.join(pairs)} }}"


def _prose(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(
        printable, WIDTH, initial_indent="## ", subsequent_indent="## ", break_on_hyphens=False
    )


def _string(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
