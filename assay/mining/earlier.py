"""What earlier mines left in the output folder: which of it stands, and which is examined again."""

from collections.abc import Iterator, Mapping, Sequence

from assay.ecosystems.file_kinds import PROSE, is_inert
from assay.ecosystems.paths import matcher
from assay.errors import InputError
from assay.history import MissingObjectError, Repository, Snapshot
from assay.mining.packages import packages_among
from assay.mining.read_by_tests import test_data_of_change
from assay.mining.request import MineRequest
from assay.mining.tally import tally
from assay.mining.triage import Candidate, Walked
from assay.mining.verdicts import CommitResult
from assay.records.suite import Examined, Manifest, Selection, Yield
from assay.records.verdict import MINING_RULES, Outcome, Reason, Verdict
from assay.suite import tasks
from assay.suite.damage import DamagedError
from assay.suite.writing import SuiteWriter

SHOWN_TASKS = 5


class EarlierWork:
    def __init__(self, writer: SuiteWriter, repository: Repository, request: MineRequest) -> None:
        self._writer, self._repository, self._request = writer, repository, request
        commits = {path.stem[:12]: path.stem for path in writer.layout.verdicts.glob("*.json")}
        found = {name: _kept_by(writer, name, commits.get(name[:12])) for name in writer.published}
        self._kept = {verdict.commit: verdict for verdict in found.values() if verdict}
        self._gone = [task_id for task_id, verdict in found.items() if not verdict]
        self._yield = writer.earlier_yield()

    def check_overlap(self, selection: Selection, walked: Sequence[Walked]) -> None:
        """A merge and the commits that it brought in must not both be tasks."""
        if self._request.prune or selection.commits or not self._yield:
            return
        before = self._yield.settings.selection.walk
        if before != selection.walk and self._kept.keys() - {change.commit for change in walked}:
            raise InputError(
                f"The output folder was mined with --walk {before}, and tasks of the two walks may overlap.",
                "Choose another `--out`, or give `--prune` to take out those that this walk leaves out.",
            )

    def saved(self, candidate: Candidate) -> Verdict | None:
        """Its verdict, unless it has to be examined."""
        verdict = self._writer.verdict(candidate.change.commit)
        if verdict is None or verdict.settings != candidate.settings_hash:
            return None
        if (plan := verdict.task or verdict.reached) and not self._writer.lock(plan.environment):
            return None
        is_old = verdict.rules < MINING_RULES
        if verdict.reason is None:
            return None if is_old and _needs_correction(self._repository, candidate, verdict) else verdict
        retried = self._request.retry and verdict.reason.outcome is Outcome.ENVIRONMENT_FAILURE
        return None if is_old or retried or verdict.reason is Reason.INTERNAL_ERROR else verdict

    def save(self, candidate: Candidate, result: CommitResult) -> Verdict:
        verdict = self._reconcile(candidate, result.to_verdict(candidate.settings_hash))
        plan = verdict.task or verdict.reached
        uses_lock = plan and result.lock and plan.environment == result.lock.key
        self._writer.save_verdict(verdict, result.lock if uses_lock else None, result.image)
        return verdict

    def _reconcile(self, candidate: Candidate, new: Verdict) -> Verdict:
        """A task that the suite holds gives way only to a different one."""
        held = self._kept.get(new.commit)
        if not (held and held.task):
            return new
        if not new.task:
            return new.model_copy(update={"earlier": held})
        if (
            held.settings in (new.settings, "")
            and (held.task.environment == new.task.environment or self._writer.lock(held.task.environment))
            and not _replaces(candidate, held, new)
        ):
            return new.model_copy(update={"task": held.task})
        return new

    def standing(self, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """This mine's verdicts, and those of the tasks that stay whatever it found."""
        found = {commit: verdict for commit, verdict in verdicts.items() if verdict.task}
        return dict(verdicts) if self._request.prune else {**verdicts, **self._kept, **found}

    def tally(self, manifest: Manifest, walked: Sequence[Walked], verdicts: Mapping[str, Verdict]) -> Yield:
        """The yield of the whole suite, and so of every mine since the last one that pruned it."""
        if self._request.prune:
            return tally(manifest, walked, verdicts)
        rows = {row.commit: row for row in (self._yield.commits if self._yield else ())}
        # A shallow clone says nothing of a commit that a deeper one has examined.
        seen = [c for c in walked if c.skip is not Reason.SHALLOW_BOUNDARY or c.commit not in rows]
        carried = self._carried(rows, {change.commit for change in seen})
        report = tally(manifest, seen, self.standing(verdicts), carried, self._kept.keys())
        notes = self._notes(report, seen, carried, verdicts)
        return report.model_copy(update={"warnings": (*notes, *report.warnings)})

    def _carried(self, rows: Mapping[str, Examined], seen: set[str]) -> list[Walked | Examined]:
        carried: dict[str, Walked | Examined] = {
            commit: Walked(commit, row.date, row.subject, None) if commit in self._kept else row
            for commit, row in rows.items()
            if commit in self._kept or not row.task
        }
        for commit, verdict in self._kept.items():
            assert verdict.task
            carried.setdefault(commit, Walked(commit, verdict.task.date, verdict.task.subject, None))
        outside = (change for commit, change in carried.items() if commit not in seen)
        return sorted(outside, key=lambda change: change.date, reverse=True)

    def _notes(
        self,
        report: Yield,
        seen: Sequence[Walked],
        carried: Sequence[Walked | Examined],
        verdicts: Mapping[str, Verdict],
    ) -> Iterator[str]:
        if carried:
            kept = sum(change.commit in self._kept for change in carried)
            yield (
                f"Earlier mines gave {len(carried):,} of these changes and {kept:,} of the tasks, which lie "
                "outside this selection. `--prune` takes them out."
            )
        lost = (c.commit for c in seen if c.commit in self._kept)
        if stale := [commit[:12] for commit in lost if commit not in verdicts or not verdicts[commit].task]:
            yield (
                f"These tasks stay, but their commits would not be kept today: {_listed(stale)}. "
                "`assay explain` says why, and `--prune` takes them out."
            )
        if gone := sorted(set(self._gone) - {row.task for row in report.commits}):
            yield f"These tasks had lost both their files and their verdicts: {_listed(gone)}."


def _kept_by(writer: SuiteWriter, task_id: str, commit: str | None) -> Verdict | None:
    """The verdict that kept a task of the suite. Either it or the task's folder is enough to go on."""
    sealed, saved = writer.published[task_id], writer.verdict(commit) if commit else None
    if (
        (verdict := saved and (saved.earlier or saved))
        and verdict.task
        and verdict.task.content_hash == sealed
    ):
        return verdict
    try:
        task, files = tasks.load(writer.layout.tasks / task_id, sealed)
    except DamagedError:
        return None
    lock = writer.lock(task.environment)
    return Verdict(
        commit=task.commit,
        settings="",
        project=task.project,
        ecosystem=lock.ecosystem if lock else "",
        directory=task.directory,
        size=task.size,
        task=task,
        statement=files.statement.decode(),
        fingerprint=task.commit,
    )


def _needs_correction(repository: Repository, candidate: Candidate, kept: Verdict) -> bool:
    """Whether a correction of the rules may bear on a task that older ones kept. Nothing is run."""
    assert kept.task
    store, paths, protected = repository.store, candidate.change.paths, candidate.protected
    try:
        commit = Snapshot(store, store.tree_of(kept.commit))
        packages = packages_among(commit, paths, matcher(protected.paths))
        test_data = test_data_of_change(commit, paths, protected, packages)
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


def _replaces(candidate: Candidate, held: Verdict, new: Verdict) -> bool:
    """Whether the new task of a commit differs from the one that the suite holds in a way that matters."""
    assert held.task
    assert new.task
    test_data = set(new.task.protected.paths) - set(candidate.protected.paths)
    return (
        tasks.identity(held.task, held.statement) != tasks.identity(new.task, new.statement)
        or not test_data <= set(held.task.protected.paths)
        or (_may_hold_a_guess(held) and held.task.environment != new.task.environment)
    )


def _may_hold_a_guess(kept: Verdict) -> bool:
    """The first rules installed whatever package had the name of a missing Python module."""
    lacked = any(attempt.result.startswith(Reason.MISSING_DEPENDENCY) for attempt in kept.attempts)
    return kept.rules == 1 and kept.ecosystem == "python" and lacked


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - SHOWN_TASKS} more" if len(names) > SHOWN_TASKS else ""
    return ", ".join(names[:SHOWN_TASKS]) + more
