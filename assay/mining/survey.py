"""What Assay would infer for a repository, going by the newest candidate of each project. No test is run."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from assay.cache import Cache
from assay.config import MiningConfig
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView, EnvironmentOption, Failure
from assay.ecosystems.paths import matcher
from assay.ecosystems.routing import Route, routes
from assay.environments import Environments
from assay.history import MissingObjectError, Repository, open_repository, walk
from assay.mining.halves import Halves
from assay.mining.triage import Triage
from assay.progress import Progress
from assay.records.suite import Selection
from assay.records.task import Protected
from assay.records.verdict import Reason
from assay.sandbox import open_sandbox

MOST_CHANGES = 2000
MOST_CANDIDATES = 50


@dataclass(frozen=True)
class Project:
    route: Route
    candidates: int
    day: str  # of its newest candidate
    rung: (
        EnvironmentOption | None
    )  # the first environment that would be tried; None where no ecosystem runs it


@dataclass(frozen=True)
class Survey:
    name: str
    candidates: int
    test_paths: tuple[str, ...]  # the patterns of the test half that match a file at the revision
    projects: tuple[Project, ...]


def survey(repo: str, rev: str, cache: Cache, kind: str, progress: Progress) -> Survey:
    progress.stage("Reading the history")
    with open_repository(repo, cache) as repository:
        revision = repository.resolve(rev)
        triage = Triage(repository, revision, MiningConfig())
        found = _routed(repository, revision, triage)
        counts = Counter((route.ecosystem, route.project) for route, _ in found)
        newest = {(route.ecosystem, route.project): (route, subject) for route, subject in reversed(found)}
        progress.stage("Working out environments", len(counts))
        projects = []
        with open_sandbox(cache, kind) as sandbox:
            provisioner = Environments(cache, sandbox)
            for key, count in counts.most_common():
                route, subject = newest[key]
                rung = None
                if not isinstance(route.tests, Failure):
                    rung = next(ECOSYSTEMS[route.ecosystem].environments(subject, route.project, provisioner))
                projects.append(Project(route, count, subject.date[:10], rung))
                progress.advance("projects", route.project or repository.name)
        files = repository.store.entries(repository.store.tree_of(revision))
        patterns = _in_use(triage.protected(MiningConfig().environment), list(files))
        return Survey(repository.name, len(found), patterns, tuple(projects))


def _routed(repository: Repository, revision: str, triage: Triage) -> list[tuple[Route, ChangeView]]:
    changes = list(walk(repository.store.git, revision, Selection(limit=MOST_CHANGES)))
    found = []
    for change in islice((change for change in changes if not triage.skip(change)), MOST_CANDIDATES):
        settings = triage.settings(change)
        try:
            subject = Halves(repository, change, triage.protected(settings), settings, revision).subject
        except MissingObjectError:
            continue
        route = routes(subject, everything=False)[0]
        if not isinstance(route.tests, Failure) or route.tests.reason is Reason.UNSUPPORTED_LANGUAGE:
            found.append((route, subject))
    return found


def _in_use(protected: Protected, files: list[str]) -> tuple[str, ...]:
    patterns = dict.fromkeys(pattern for pattern in protected.paths if not pattern.startswith("!"))
    tests = list(filter(matcher(protected.paths), files))
    return tuple(pattern for pattern in patterns if any(map(matcher((pattern,)), tests)))
