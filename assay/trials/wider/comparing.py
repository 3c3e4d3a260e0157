"""Running tests on a tool's tree, and holding a fault against it only beside the real fix and the parent."""

import json
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import TypeAdapter

from assay.ecosystems.report import Report
from assay.environments import Environment
from assay.errors import SandboxError
from assay.gate import Checked
from assay.gate.scoring import not_passed
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.run import SCORING_RULES
from assay.records.sandbox import Ceiling
from assay.records.task import CheckPlan, Task
from assay.trials.repeats import SLOWER, fresh_runs
from assay.trials.whole_change import selected_paths
from assay.trials.wider import faults
from assay.trials.wider.faults import Passes
from assay.workers import WorkerContext

_REPEATS = 4  # with the first runs and the parent's, a test that fails at random accuses about 1 in 2,000
_FAR_SLOWER = 10  # no busy machine explains a time-out at this many times the real fix's time
_SHORTEST_LIMIT_SECONDS = 15
_STORED = TypeAdapter(tuple[Passes, float])


class Break(NamedTuple):
    tests: Set[str]  # each fails every time under the tool's tree, and passes under the real fix
    checked: Checked  # the tool's last run of them

    @property
    def named(self) -> str:
        return faults.likeliest(self.checked, self.tests)


@dataclass(frozen=True)
class Comparison:
    context: WorkerContext
    task: Task
    environment: Environment
    tree: str  # the tool's

    def run(self, plan: CheckPlan) -> Checked:
        return next(self._own_runs(plan))

    def teardown_break(self, plan: CheckPlan, graded: Set[str]) -> Break | None:
        """Among tests that the tool's tree has just passed."""
        first = self.run(plan)
        if not faults.broken_among(first, graded):
            return None
        return self._repeated(plan, graded & faults.worse_than(first, self._real_fix(plan)[0]))

    def graded_break(self, first: Checked) -> Break | None:
        """Among the task's graded tests, of which only an explicit pass is a pass."""
        graded = {*self.task.fail_to_pass, *self.task.pass_to_pass}
        suspects = not_passed(first.report, graded) | faults.broken_among(first, graded)
        return self._repeated(self.task, suspects, must_pass=True)

    def wider_break(self, plan: CheckPlan, first: Checked, ignored: Set[str]) -> Break | None:
        """Among tests of which nothing is known yet."""
        if not faults.has_fault(first):
            return None
        if first.failures:
            plan = self._narrowed(plan, first.failures.keys())
        # Unless the real fix needs far less time, it was the budget that ran out.
        limit = plan.limits.seconds / SLOWER if first.ceiling is Ceiling.TIME else self.task.limits.seconds
        real, seconds = self._real_fix(with_limit(plan, limit))
        if not (suspects := faults.worse_than(first, real) - ignored):
            return None
        plan = with_limit(plan, max(_FAR_SLOWER * seconds, _SHORTEST_LIMIT_SECONDS))
        plan = self._narrowed(plan, suspects) if first.failures else self._faulty_part(plan)
        found = self._repeated(plan, suspects)
        if found and (tests := self._passed_before(plan, found)):
            return Break(tests, found.checked)
        return None

    def _real_fix(self, plan: CheckPlan) -> tuple[Passes, float]:
        """With its time. They are cached, so a test that it fails too costs one run in all."""
        cache, fix = self.context.cache, self.task.solution_tree
        parts = (self.task.content_hash, self.environment.key, plan.project, plan.selection, plan.command)
        key = digest(parts, SCORING_RULES)[:32]
        if stored := cache.find("wider", key):
            return _STORED.validate_python(json.loads((stored / "passes.json").read_text()))
        checked = next(self._runs(plan, fix))
        passes = faults.passes_of(checked)
        if not checked.ceiling:
            content = json.dumps([passes, checked.seconds], default=sorted)
            cache.entry("wider", key, lambda folder: (folder / "passes.json").write_text(content))
        return passes, checked.seconds

    def _repeated(self, plan: CheckPlan, suspects: Set[str], must_pass: bool = False) -> Break | None:
        """The two take turns, so that a busy machine is as hard on the real fix."""
        own, real = self._own_runs(plan), self._runs(plan, self.task.solution_tree)
        found = None
        for _ in range(_REPEATS if suspects else 0):
            checked = next(own)
            unmet = not_passed(checked.report, suspects if must_pass else ())
            if not (unmet or faults.broken_among(checked, suspects)):
                return None
            beside = next(real)
            passes = faults.passes_of(beside)
            suspects = suspects & (faults.worse_than(checked, passes) | (unmet & passes.passed))
            if not suspects or (checked.ceiling and plan.limits.seconds < SLOWER * beside.seconds):
                return None
            found = Break(suspects, checked)
        return found

    def _passed_before(self, plan: CheckPlan, found: Break) -> Set[str]:
        """A test that only the real fix passes pins something of that fix, which the task never asked for."""

        def better_in(run: Checked) -> Set[str]:
            return found.tests & faults.worse_than(found.checked, faults.passes_of(run))

        if tests := better_in(next(self._runs(plan, self.task.test_tree))):
            return tests
        # The change's own tests may keep these from loading there. With the parent's, both sides are fair.
        old = plan.model_copy(update={"test_tree": self.task.base_tree})
        tests = better_in(next(self._runs(old, self.task.base_tree)))
        return tests - better_in(self.run(old)) if tests else tests

    def _narrowed(self, plan: CheckPlan, tests: Set[str]) -> CheckPlan:
        fix = Snapshot(self.context.store, self.task.solution_tree)
        texts = dict(zip(plan.selection, map(fix.text, selected_paths(plan)), strict=True))
        return plan.model_copy(update={"selection": tuple(sorted(faults.files_of(tests, texts)))})

    def _faulty_part(self, plan: CheckPlan) -> CheckPlan:
        """By halving, for a crash, a hang or an exit code, which name no file."""
        if middle := len(plan.selection) // 2:
            for half in (plan.selection[:middle], plan.selection[middle:]):
                part = plan.model_copy(update={"selection": half})
                if faults.is_unexplained(self.run(part)):
                    return self._faulty_part(part)
        return plan

    def _own_runs(self, plan: CheckPlan) -> Iterator[Checked]:
        while True:
            try:
                yield from self._runs(plan, self.tree)
            except SandboxError:
                next(self._runs(plan, self.task.solution_tree))  # raises too, if the fault is the machine's
                yield Checked(Report(), "[The sandbox was brought down on every try.]", 0, exit_code=1)

    def _runs(self, plan: CheckPlan, tree: str) -> Iterator[Checked]:
        # Untrusted, so that no build of the real fix is kept where a tool could come upon it.
        return fresh_runs(self.context, plan, self.environment, tree, trusted=False)


def with_limit(plan: CheckPlan, seconds: float) -> CheckPlan:
    return plan.model_copy(update={"limits": plan.limits.model_copy(update={"seconds": seconds})})
