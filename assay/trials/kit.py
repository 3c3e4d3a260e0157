"""What one machine needs in order to run a plan's trials, and the jobs that it can be given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from assay.environments import Environment, Environments
from assay.gate import Checker
from assay.gateway.ledger import Books
from assay.gateway.meter import Purse
from assay.gateway.provider import Backoffs, Provider
from assay.suite.layout import Layout
from assay.tools.command import Command
from assay.tools.controls import DO_NOTHING, GroundTruth
from assay.tools.prepare import endpoint_of, with_files, with_key
from assay.tools.roster import ToolSpec, control_info
from assay.trials.bench import Bench
from assay.trials.exam import build_environment
from assay.trials.exams import Exams
from assay.trials.folder import CHECKS_FOLDER, JUDGE_FILE, REQUESTS_FILE
from assay.trials.judge import Judge
from assay.trials.plan import Plan
from assay.trials.preflight import preflight
from assay.trials.reachable import find_fix
from assay.trials.scorer import ScoreOrder, Scorer, ScoreResult
from assay.trials.startup import Startup
from assay.trials.trying import Attempter, AttemptOrder, AttemptResult
from assay.workers import Machine, Once


def read_keys(plan: Plan) -> tuple[list[ToolSpec], Judge | None]:
    """From this process's own environment. No key is ever part of a plan, a job or a result."""
    entrants = list(map(with_key, plan.entrants))
    return entrants, Judge(
        endpoint_of(plan.judge, "The judge"), plan.judge.budget_usd
    ) if plan.judge else None


class TrialKit:
    def __init__(self, machine: Machine, bench: Bench, plan: Plan, out: Path) -> None:
        self._machine, self._bench, self._plan = machine, bench, plan
        entrants, judge = read_keys(plan)
        for control in (GroundTruth(bench.store, plan.tasks), DO_NOTHING):
            entrants.append(ToolSpec(control_info(control.name), control))
        self._entrants = {entrant.info.name: entrant for entrant in entrants}
        self._installed = {name: Once[ToolSpec]() for name in self._entrants}
        self._rehearsed = {name: Once[None]() for name in self._entrants}
        self._checked = {name: Once[None]() for name in self._entrants}
        self._backoffs, self._checks, self._judge = machine.borrow(Backoffs), out / CHECKS_FOLDER, judge
        self._providers = {
            name: Provider(self._backoffs, self._checks / f"{name}.{REQUESTS_FILE}")
            for name in self._entrants
        }
        exams = Exams(bench, plan)
        self._startup = Startup(bench, plan, exams)
        self._attempter = Attempter(bench, plan, exams, out)
        self._scorer = Scorer(bench, plan, exams, out, judge)

    def rehearse(self, name: str) -> None:
        """Install a tool, and prove at no cost that a preset works here."""
        entrant = self._with_files(name)
        if entrant.preset:
            root = self._plan.suite.lock(next(iter(self._plan.tasks.values()))).root
            self._rehearsed[name].get(lambda: preflight(self._bench, entrant, root))

    def check(self, name: str) -> None:
        self.rehearse(name)
        self._checked[name].get(lambda: self._startup.check(self._with_files(name), self._providers[name]))

    def check_judge(self, name: str) -> None:
        if self._judge:
            self._startup.call(
                name, self._judge.endpoint, Provider(self._backoffs, self._checks / JUDGE_FILE)
            )

    def work(self, order: AttemptOrder | ScoreOrder) -> AttemptResult | ScoreResult | None:
        """None for an attempt that the run can no longer afford to start."""
        if isinstance(order, ScoreOrder):
            return self._scorer.run(order)
        name = order.slot.tool
        if self._entrants[name].info.role != "control" and self._bench.purse.empty:
            return None
        self.check(name)  # for a worker that joined late
        return self._attempter.run(order, self._with_files(name), self._providers[name])

    def find_fix(self, task_id: str) -> str | None:
        task, store = self._plan.tasks[task_id], self._bench.store
        tools = [self._with_files(name).tool for name in self._entrants]
        layers = [layer for tool in tools if isinstance(tool, Command) for layer in tool.layers]
        environment = build_environment(self._bench, self._plan.suite, task)
        layers += environment.layers if isinstance(environment, Environment) else ()
        return find_fix(store, store.compare(task.test_tree, task.solution_tree), layers)

    def _with_files(self, name: str) -> ToolSpec:
        def install() -> ToolSpec:
            entrant, bench = self._entrants[name], self._bench
            here = replace(entrant, folder=entrant.folder and self._machine.folder(entrant.folder))
            return with_files(here, bench.cache, bench.environments, bench.store)

        return self._installed[name].get(install)


@contextmanager
def open_kit(plan: Plan, out: Path, machine: Machine) -> Iterator[TrialKit]:
    cache, sandbox, layout = machine.cache, machine.sandbox, Layout(Path())
    locks = sorted({task.environment for task in plan.tasks.values()})
    parts = [
        layout.objects,
        *(layout.tasks / name for name in plan.tasks),
        *(path for key in locks for path in (layout.lock(key), layout.image(key))),
    ]
    suite = replace(plan.suite, folder=machine.folder(plan.suite.folder, parts))
    with suite.objects(cache) as store:
        environments, checker = Environments(cache, sandbox), Checker(cache, sandbox, store)
        purse = Purse(plan.budget, machine.borrow(Books))
        bench = Bench(cache, sandbox, store, environments, checker, plan.prices, purse)
        yield TrialKit(machine, bench, replace(plan, suite=suite), out)
