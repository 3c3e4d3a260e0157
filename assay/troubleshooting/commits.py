"""A commit that a suite has examined, opened again: its trees, and as much of an environment as it had."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.config import EnvironmentSettings, MiningConfig
from assay.errors import InputError
from assay.exchange.instances.commits import commit_row
from assay.exchange.instances.reading import read_instances
from assay.history import ObjectStore, Repository, open_repository
from assay.history.source import URL
from assay.mining.explain import find_commit
from assay.mining.resume import holds
from assay.mining.split import checked_out_trees, split_trees
from assay.mining.triage import Triage
from assay.records.benchmark import RowOutcome
from assay.records.lock import Lock
from assay.records.sandbox import Image, Limits
from assay.records.task import CheckPlan
from assay.records.verdict import Verdict
from assay.suite import Suite
from assay.suite.damage import read
from assay.suite.layout import Layout


@dataclass(frozen=True)
class ReopenedCommit:
    store: ObjectStore
    test_tree: str  # the parent with the new tests
    solution_tree: str
    limits: Limits
    plan: CheckPlan | None = None  # this and the lock are absent if no environment was tried
    lock: Lock | None = None
    image: Image | None = None


@contextmanager
def reopen(suite: Suite, name: str, repo: str | None, cache: Cache) -> Iterator[ReopenedCommit]:
    """A task needs only its suite. A lost commit needs a clone: `repo`, or the one that it came from."""
    manifest, layout = suite.manifest, Layout(suite.folder)
    row = manifest.rows.get(name)
    if manifest.benchmark and not (row and row.why_lost):
        commit, task_id = "", suite.find(name)
    elif row:
        commit, task_id = row.commit, None
    else:
        commit, examined = find_commit(layout, name)
        task_id = examined.task if examined else None
        if examined and not task_id and not layout.verdict(commit).exists():
            raise InputError(
                f"{commit[:12]} was skipped ({examined.reason}), so it never had an environment."
            )
    if task_id:
        task = suite.task(task_id)
        with suite.objects(cache) as store:
            trees = (task.test_tree, task.solution_tree)
            yield ReopenedCommit(store, *trees, task.limits, task, suite.lock(task), suite.image(task))
        return
    if row and not commit:
        raise InputError(f"{name} never had an environment: {row.detail}.")
    with _clone(repo, row.clone if row else manifest.source.location, cache) as repository:
        if row:
            _commit_again(repository, name, row)
        yield of_verdict(suite, repository, read(Verdict, layout.verdict(commit)))


def of_verdict(suite: Suite, repository: Repository, verdict: Verdict) -> ReopenedCommit:
    commit, store = verdict.commit, repository.store
    if not holds(repository, f"{commit}^"):
        raise InputError(f"{repository.location} lacks {commit[:12]} or its parent.", "Name a full clone.")
    plan = verdict.task or verdict.reached  # a duplicate has a task, which the suite leaves out
    protected = (
        plan.protected
        if plan
        else Triage(repository, commit, MiningConfig()).protected(EnvironmentSettings())
    )
    trees = split_trees(repository, protected, f"{commit}^", commit).filled
    if plan is None:
        return ReopenedCommit(store, trees.tests, trees.solution, suite.manifest.settings.limits)
    if plan.test_tree != trees.tests:  # it was run as a clone would hold it, or this clone has more of it
        trees = checked_out_trees(store, protected, trees)
        plan = plan.model_copy(update={"test_tree": trees.tests})
    lock, image = suite.lock(plan), suite.image(plan)
    return ReopenedCommit(store, trees.tests, trees.solution, plan.limits, plan, lock, image)


@contextmanager
def _clone(named: str | None, recorded: str, cache: Cache) -> Iterator[Repository]:
    """A suite may come from anyone, so a URL in it is fetched only if the user names it."""
    if not named and (URL.match(recorded) or not Path(recorded).is_dir()):
        raise InputError(
            f"A lost commit's files are not in the suite, and {recorded} is no folder on this machine.",
            "Give a clone or its URL with `--repo`.",
        )
    with open_repository(named or recorded, cache) as repository:
        yield repository


def _commit_again(repository: Repository, name: str, row: RowOutcome) -> None:
    instance = read_instances(Path(row.file)).get(name)
    if instance and not holds(repository, instance.base_commit):
        raise InputError(f"{repository.location} lacks the base commit of {name}.", "Name a full clone.")
    if not instance or commit_row(repository.store, instance).change.commit != row.commit:
        raise InputError(
            f"The row {name} in {row.file} has changed since it was imported.", "Import it again."
        )
