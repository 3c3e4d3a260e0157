"""What earlier mines left in the output folder: which of it stands, and which is examined again."""

from collections.abc import Iterator, Mapping, Sequence

from assay.errors import InputError
from assay.history import Repository
from assay.mining import corrections
from assay.mining.candidate import Candidate
from assay.mining.request import MineRequest
from assay.mining.tally import Walked, tally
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
        if verdict.task and not self._writer.lock(verdict.task.environment):
            return None
        is_old = verdict.rules < MINING_RULES
        if verdict.reason is None:
            return None if is_old and corrections.reach(self._repository, candidate, verdict) else verdict
        retried = self._request.retry and verdict.reason.outcome is Outcome.ENVIRONMENT_FAILURE
        return None if is_old or retried or verdict.reason is Reason.INTERNAL_ERROR else verdict

    def settle(self, candidate: Candidate, new: Verdict) -> Verdict:
        """The verdict to save. A task that the suite holds gives way only to a different one."""
        held = self._kept.get(new.commit)
        if not (held and held.task):
            return new
        if not new.task:
            return new.model_copy(update={"earlier": held})
        if (
            held.settings in (new.settings, "")
            and (held.task.environment == new.task.environment or self._writer.lock(held.task.environment))
            and not corrections.improve(candidate, held, new)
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


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - SHOWN_TASKS} more" if len(names) > SHOWN_TASKS else ""
    return ", ".join(names[:SHOWN_TASKS]) + more
