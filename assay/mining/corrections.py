"""Which tasks that older rules kept are worth examining again. The rest stay exactly as they are."""

from assay.ecosystems.paths import PROSE, is_inert, matcher
from assay.history import MissingObjectError, Repository, Snapshot
from assay.mining.candidate import Candidate
from assay.mining.packages import packages_among
from assay.mining.read_by_tests import of_change
from assay.records.verdict import Reason, Verdict
from assay.suite.tasks import identity


def reach(repository: Repository, candidate: Candidate, kept: Verdict) -> bool:
    """Whether a correction of the rules may bear on this task. Nothing is run."""
    assert kept.task
    store, paths, protected = repository.store, candidate.change.paths, candidate.protected
    try:
        commit = Snapshot(store, store.tree_of(kept.commit))
        packages = packages_among(commit, paths, matcher(protected.paths))
        test_data = of_change(commit, paths, protected, packages)
    except MissingObjectError:
        return False
    # The marks of a project that did not install without the commit's packaging files.
    nothing_ran = kept.task.red_by == "load" and not kept.task.pass_to_pass
    changes_packaging = any(is_inert(path) and not PROSE.search(path) for path in paths)
    return (
        not set(test_data) <= set(kept.task.protected.paths)
        or (nothing_ran and changes_packaging)
        or _may_hold_a_guess(kept)
    )


def improve(candidate: Candidate, held: Verdict, new: Verdict) -> bool:
    """Whether the new task of a commit differs from the one that the suite holds in a way that matters."""
    assert held.task
    assert new.task
    test_data = set(new.task.protected.paths) - set(candidate.protected.paths)
    return (
        identity(held.task, held.statement) != identity(new.task, new.statement)
        or not test_data <= set(held.task.protected.paths)
        or (_may_hold_a_guess(held) and held.task.environment != new.task.environment)
    )


def _may_hold_a_guess(kept: Verdict) -> bool:
    """The first rules installed whatever package had the name of a missing Python module."""
    lacked = any(attempt.result.startswith(Reason.MISSING_DEPENDENCY) for attempt in kept.attempts)
    return kept.rules == 1 and kept.ecosystem == "python" and lacked
