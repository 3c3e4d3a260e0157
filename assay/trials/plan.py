"""What a run will do and what it could show, settled and checked before any sandbox starts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from math import comb

from assay.audit import Flag
from assay.cache import Cache
from assay.config.tools import ModelSettings
from assay.errors import InputError
from assay.gateway.prices import Prices
from assay.records.comparison import WITHHOLDING
from assay.records.formats import WIDER_SECONDS
from assay.records.review import EXCLUDED
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, TaskInfo, Visibility
from assay.records.sandbox import SandboxInfo
from assay.records.task import Task
from assay.stats.paired import mcnemar
from assay.stats.proportions import ALPHA, wilson
from assay.suite import Suite
from assay.tools.specs import ToolSpec, control_info
from assay.trials.prompt import Prompts


@dataclass(frozen=True)
class Plan:
    suite: Suite
    tasks: dict[str, Task]
    tools: list[ToolSpec]  # without the controls
    n: int
    tests: Visibility
    prompts: Prompts
    attempts: int = 1
    left_out: dict[str, str] = field(default_factory=dict)
    budget: float | None = None
    prices: Prices = field(default_factory=Prices)
    judge: ModelSettings | None = None
    warnings: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()  # this and the rest are explained in RunManifest
    controls_first: bool = True
    samples: dict[str, dict[str, int]] = field(default_factory=dict)
    test_seconds: float | None = None
    wider_seconds: float = WIDER_SECONDS
    author_saw: Visibility | None = None  # for answers made elsewhere, if the user said
    limit: int | None = None
    sample_seed: int | None = None
    frugal: bool = False
    no_baseline: bool = False
    pilot: int | None = None  # only this many tasks are run, and once each
    label: str = ""  # for the suite, where another of the run has its name

    @property
    def name(self) -> str:
        return self.label or self.suite.manifest.source.name

    def manifest(self, sandbox: SandboxInfo, cache: Cache) -> RunManifest:
        controls = (GROUND_TRUTH, NULL) if self.controls_first else (GROUND_TRUTH,)
        return RunManifest(
            suite=self.suite.info().model_copy(update={"name": self.name}),
            sandbox=sandbox,
            n=self.n,
            tests=self.author_saw or self.tests,
            tests_known=self.author_saw is not None or all(spec.prompted for spec in self.tools),
            attempts=self.attempts,
            tools=(*(spec.info for spec in self.tools), *map(control_info, controls)),
            tasks=self._task_infos(cache),
            left_out=self.left_out,
            budget_usd=self.budget,
            price_table=self.prices.name if any(spec.model for spec in self.tools) else None,
            judge=self.judge.model if self.judge else None,
            asked=self.asked,
            controls_first=self.controls_first,
            samples=self.samples,
            test_seconds=self.test_seconds,
            wider_seconds=None if self.suite.manifest.benchmark else self.wider_seconds,
            started=datetime.now(UTC).date().isoformat(),
            assay_version=metadata.version("assay"),
            limit=self.limit,
            sample_seed=self.sample_seed,
            frugal=self.frugal,
            no_baseline=self.no_baseline,
            piloted=tuple(spec.info.name for spec in self.tools) if self.pilot else (),
        )

    def _task_infos(self, cache: Cache) -> tuple[TaskInfo, ...]:
        read = dict.fromkeys(name for spec in self.tools for name in spec.info.instruction_files)
        held: dict[str, tuple[str, ...]] = {}
        if read:
            with self.suite.objects(cache) as store:
                for task in self.tasks.values():
                    paths = [f"/{path}" for path in store.entries(task.base_tree)]
                    held[task.id] = tuple(name for name in read if _holds(paths, name))
        return tuple(task_info(self.suite, task, held.get(task.id, ())) for task in self.tasks.values())


def task_info(suite: Suite, task: Task, instruction_files: tuple[str, ...] = ()) -> TaskInfo:
    review = suite.review.of(task.id)
    known = {
        "identity": suite.identity(task),
        "instruction_files": instruction_files,
        "reworded": review.reworded,
        "repaired": task.repair is not None,
        "included": review.choice == "include",
    }
    return TaskInfo.model_validate(task, from_attributes=True).model_copy(update=known)


def _holds(paths: list[str], name: str) -> bool:
    """Tools read such files in any folder, and the name may be a folder of rules."""
    if name.startswith("*/"):  # the tool's `files` replace or remove the one at the root
        return _holds([f"/{path[1:].partition('/')[2]}" for path in paths], name[2:])
    return any(f"/{name.strip('/')}/" in f"{path}/" for path in paths)


def check_some_remain(tasks: Collection[str], left_out: Mapping[str, str]) -> None:
    if tasks and len(left_out) == len(tasks):
        reasons = "; ".join(dict.fromkeys(WITHHOLDING[reason] for reason in left_out.values()))
        remedy = "`assay audit` gives the evidence, and `assay tasks include` takes a task in."
        if not set(left_out.values()) <= {Flag.UNTESTED_CHANGE, EXCLUDED}:
            remedy += " Use `--tests visible`."
        raise InputError(f"All {len(tasks)} tasks are left out: {reasons}.", remedy)


@dataclass(frozen=True)
class Lead:
    """By how many tasks one tool must lead another in pass^n to be named the winner."""

    at_best: int  # over a rival that solves nothing
    mid_range: int  # where both solve about half


def smallest_lead(tasks: int, tools: int) -> Lead | None:
    """Assumes that the leader loses no task that the rival wins. None if even a clean sweep shows nothing."""
    pairs = max(comb(tools, 2), 1)

    def separates(rival: int, lead: int) -> bool:
        disjoint = wilson(rival + lead, tasks).lies_above(wilson(rival, tasks))
        return disjoint and mcnemar(lead, 0) * pairs <= ALPHA

    leads = range(1, tasks + 1)
    at_best = next((lead for lead in leads if separates(0, lead)), None)
    if at_best is None:
        return None
    return Lead(at_best, next((lead for lead in leads if separates((tasks - lead) // 2, lead)), tasks))
