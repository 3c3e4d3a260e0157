"""A mine's jobs: what its workers are given, and how a commit ends in a result whatever it holds."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from assay.cache import Cache
from assay.ecosystems.base import TEST_SECONDS
from assay.errors import AssayError
from assay.history import MissingObjectError, Repository, open_repository
from assay.history.extract import extract
from assay.history.search import HistorySearch
from assay.mining.examine import MiningContext, examine_commit
from assay.mining.triage import Candidate
from assay.mining.verdicts import CommitResult, tail
from assay.progress import Progress
from assay.records.sandbox import Root
from assay.records.suite import Source
from assay.records.verdict import Reason
from assay.workers import Backend, JobExecutor, Machine, retrying, together_then_alone

LOAD_SENSITIVE = (Reason.TIMED_OUT, Reason.STILL_RED, Reason.UNDATED_PACKAGES, Reason.UNSTABLE)


@contextmanager
def start_workers(
    backend: Backend,
    repository: Repository,
    source: Source,
    candidates: Sequence[Candidate],
    cache: Cache,
    scheduler: str | None,
) -> Iterator[JobExecutor[MiningContext]]:
    """A cluster's workers get no more of the user's clone than these candidates need."""
    with ExitStack() as stack:
        git_folder = repository.git_folder
        if scheduler is not None:
            git_folder = stack.enter_context(cache.temporary())
            extract(repository, [candidate.change for candidate in candidates], git_folder)
        history = HistorySearch(repository.store, source.revision)
        executor = stack.enter_context(backend.executor(partial(_open_context, git_folder), history))
        for root in {candidate.environment.root for candidate in candidates}:
            executor.everywhere(_make_root, root)  # one that cannot be had stops the mine here
        yield executor


def examine_all(
    executor: JobExecutor[MiningContext], candidates: Sequence[Candidate], progress: Progress
) -> Iterator[CommitResult]:
    """Results as they come. A verdict that a busy machine could have caused is repeated alone."""
    for result, _ in together_then_alone(
        executor,
        examine_safely,
        candidates,
        _is_load_sensitive,
        progress,
        ("Examining candidates", "Repeating doubtful verdicts alone"),
        lambda result: (
            result.outcome.replace("_", " "),
            f"{result.commit[:12]} {result.reason or result.outcome}",
        ),
    ):
        yield result


def _is_load_sensitive(result: CommitResult) -> bool:
    has_test_limit = bool(result.plan and TEST_SECONDS in result.plan.variables)
    return result.reason in LOAD_SENSITIVE or result.is_doubtful or has_test_limit


@contextmanager
def _open_context(git_folder: Path, machine: Machine) -> Iterator[MiningContext]:
    with open_repository(str(machine.folder(git_folder)), machine.cache) as repository:
        yield MiningContext(machine, repository)


def _make_root(context: MiningContext, root: Root) -> None:
    context.sandbox.image(root)


def examine_safely(context: MiningContext, candidate: Candidate) -> CommitResult:
    """`examine_commit`, tried again where a fault may pass. Even an odd commit gives a result."""
    try:
        result = retrying(partial(examine_commit, context, candidate), context.cache.cancellation)
    except MissingObjectError as error:
        result = CommitResult(Reason.MISSING_CONTENT, "git cannot read its tree", str(error))
    except (AssayError, OSError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001 - one odd commit must not stop a night's mining for good
        result = CommitResult(Reason.INTERNAL_ERROR, type(error).__name__, tail(traceback.format_exc()))
    image = context.sandbox.image(result.lock.root) if result.lock else None
    return replace(result, commit=candidate.change.commit, image=image)
