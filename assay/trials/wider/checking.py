"""The checks that follow a solve: the teardown, the change's other projects, and the wider tests."""

import time
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView, Failure
from assay.ecosystems.report import Status
from assay.gate import lay_tests
from assay.records.run import SolveCheck, Trial, TrialOutcome, WiderFiles
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan, Task
from assay.trials.prepare import PreparedTask
from assay.trials.repeats import SLOWER, why_void
from assay.trials.scoring import with_outcome
from assay.trials.whole_change import change_view, selected_paths
from assay.trials.wider import faults
from assay.trials.wider.comparing import Break, Comparison, with_limit
from assay.trials.wider.other_projects import other_projects
from assay.trials.wider.reach import distances
from assay.trials.wider.scope import wider_plans
from assay.workers import WorkerContext

_SHORTEST_RUN_SECONDS = 1
_BATCH_SHARE = 0.5  # of the time that is left, as a run that is cut short reports nothing
_LIMIT_SHARE = 0.7  # so that time is left after that


@dataclass
class WiderTests:
    context: WorkerContext
    prepared: PreparedTask
    tree: str
    budget_seconds: float
    flaky: Set[str]
    found: Break | None = field(default=None, init=False)
    _graded_elsewhere: set[str] = field(default_factory=set, init=False)  # the files of other projects

    def check(self, record: Trial, graded_seconds: float) -> Trial:
        """A public benchmark keeps its published rules."""
        if self.prepared.listing:
            return record
        started = time.monotonic()
        record = self._check_teardown(record, graded_seconds)
        seconds = time.monotonic() - started
        if record.solved:
            record = self._check_other_projects(record)
        if record.solved and self.budget_seconds:
            record = self._check_wider_tests(record, seconds)
        return record

    @property
    def log(self) -> str:
        """To follow that of the graded tests."""
        return f"\n[Assay went on to more tests.]\n{self.found.checked.log}" if self.found else ""

    @property
    def feedback(self) -> str:
        """For another attempt."""
        if self.found is None:
            return ""
        message = faults.message_of(self.found.checked, self.found.named)
        return f"{message}\n\n{faults.what_happened(self.found.checked, self.found.named)}."

    def _check_teardown(self, record: Trial, graded_seconds: float) -> Trial:
        """The graded files once more, without the planted test: its failure would hide the command's."""
        task, record = self._task, _with_check(record, "teardown")
        if self._is_real_fix:
            return record
        plan = with_limit(task, max(task.limits.seconds, SLOWER * graded_seconds))
        graded = {*task.fail_to_pass, *task.pass_to_pass} - self.flaky
        self.found = self._comparison.teardown_break(plan, graded)
        return self._blamed(record, "The real fix passes there.") if self.found else record

    def _check_other_projects(self, record: Trial) -> Trial:
        """They are part of the task, and so outside the budget."""
        if self._is_real_fix:
            return _with_check(record, "whole_change")
        is_whole = True
        for other in other_projects(self.context, self._task, self.prepared.environment.lock, self._change):
            if isinstance(other, Failure):
                is_whole = False
                continue
            task, comparison = other.task, Comparison(self.context, other.task, other.environment, self.tree)
            self._graded_elsewhere.update(selected_paths(task))
            first = comparison.run(task)
            self.found = comparison.graded_break(first)
            if self.found is None:
                is_whole &= not why_void(first)
                continue
            record, place = _with_check(record, "whole_change"), task.project or "the root project"
            if targets := self.found.tests & set(task.fail_to_pass):
                self.found = Break(targets, self.found.checked)
                return self._blamed(record, f"It is a target of the change in {place}.", TrialOutcome.FAILED)
            return self._blamed(record, f"The parent and the real fix pass it, in {place}.")
        return _with_check(record, "whole_change") if is_whole else record

    def _check_wider_tests(self, record: Trial, seconds: float) -> Trial:
        """In batches, each sized by the time of the one before. `seconds` is that of the graded files."""
        task, plans = self._task, [] if self._is_real_fix else self._wider_plans()
        files = sum(len(plan.selection) for plan in plans)
        if not files:
            return _with_check(record, "wider_tests")
        left, size = self.budget_seconds - min(seconds, self.budget_seconds / 2), sum(self._sizes(task))
        ran, any_passed = 0, False
        while plans and left >= _SHORTEST_RUN_SECONDS and not self.found:
            nearest_first, plans = self._next_batch(plans, size * max(1, _BATCH_SHARE * left / seconds))
            batch = nearest_first.model_copy(update={"selection": tuple(sorted(nearest_first.selection))})
            can_be_split = len(batch.selection) > 1
            batch, started = with_limit(batch, left * (_LIMIT_SHARE if can_be_split else 1)), time.monotonic()
            first = self._comparison.run(batch)
            seconds, size = time.monotonic() - started, sum(self._sizes(batch))
            left -= seconds
            ran += 0 if first.ceiling else len(batch.selection)
            any_passed |= bool(first.report.having(Status.PASSED))
            self.found = self._comparison.wider_break(batch, first, {*task.excluded, *self.flaky})
            if first.ceiling is Ceiling.TIME and can_be_split:  # its nearest files may still fit
                plans, size = [nearest_first, *plans], 0
        record = record.model_copy(update={"wider_files": WiderFiles(ran=ran, of=files)})
        record = _with_check(record, "wider_tests") if any_passed or self.found else record
        return self._blamed(record, "The parent and the real fix pass it.") if self.found else record

    def _wider_plans(self) -> list[CheckPlan]:
        ecosystem, task = ECOSYSTEMS[self.prepared.environment.lock.ecosystem], self._task
        changes = self.context.store.compare(task.test_tree, self._laid)
        reach = distances(self._change.commit, ecosystem, changes)
        return wider_plans(self._change, ecosystem, task, reach, self._graded_elsewhere)

    def _next_batch(self, plans: Sequence[CheckPlan], most_bytes: float) -> tuple[CheckPlan, list[CheckPlan]]:
        """The first files, at least one, and the plans for the rest."""
        plan, count, size = plans[0], 0, 0
        for each in self._sizes(plan):
            size += each
            if count and size > most_bytes:
                break
            count += 1
        batch = plan.model_copy(update={"selection": plan.selection[:count]})
        rest = plan.model_copy(update={"selection": plan.selection[count:]})
        return batch, [*([rest] if rest.selection else []), *plans[1:]]

    def _sizes(self, plan: CheckPlan) -> list[int]:
        files = self._change.commit.files
        oids = [files[path].oid for path in selected_paths(plan) if path in files]
        return [size or 0 for size in self.context.store.sizes(oids)]

    def _blamed(self, record: Trial, why: str, outcome: TrialOutcome = TrialOutcome.REGRESSED) -> Trial:
        assert self.found
        tests, checked = self.found
        others = len(tests & checked.report.having(Status.FAILED)) - 1
        more = f", as did {others} more" if others > 0 else ""
        detail = f"{faults.what_happened(checked, self.found.named)}{more}. {why}"
        return with_outcome(record, outcome, detail).model_copy(update={"suspicions": ()})

    @property
    def _task(self) -> Task:
        return self.prepared.task

    @property
    def _is_real_fix(self) -> bool:
        return self._laid == self._task.solution_tree

    @cached_property
    def _laid(self) -> str:
        return lay_tests(self.context.store, self._task.protected, self._task.test_tree, self.tree)

    @cached_property
    def _change(self) -> ChangeView:
        return change_view(self.context.store, self._task)

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.context, self._task, self.prepared.environment, self.tree)


def _with_check(record: Trial, check: SolveCheck) -> Trial:
    return record.model_copy(update={"checks": (*record.checks, check)})
