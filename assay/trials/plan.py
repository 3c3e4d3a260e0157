"""What a run will do and what it could show, settled and checked before any sandbox starts."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import metadata
from math import comb
from pathlib import Path

from assay.audit import Flag
from assay.cache import Cache, open_cache
from assay.config import FILE_NAME, ConfigFile
from assay.config.tools import ModelSettings, ToolTables
from assay.errors import InputError
from assay.gateway.prices import Prices
from assay.records.benchmark import RunProtocol
from assay.records.comparison import WITHHOLDING
from assay.records.formats import WIDER_SECONDS
from assay.records.review import EXCLUDED
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, TaskInfo, Visibility
from assay.records.sandbox import SandboxInfo
from assay.records.task import Task
from assay.stats.paired import mcnemar
from assay.stats.proportions import ALPHA, wilson
from assay.suite import Suite
from assay.suite.prompts import stored_prompt
from assay.suite.runs import MANIFEST_FILE
from assay.tools.specs import BUILT_IN, Function, ToolSpec, Wanted, control_info, tool_specs
from assay.trials.prompt import Prompts, prompts_for

UNFAIR_PROMPT = "unfair_prompt"
MINED_PROTOCOL = RunProtocol(n=5, tests="visible", attempts=1)


@dataclass(frozen=True)
class RunRequest:
    tools: Sequence[Wanted]
    n: int | None = None  # these three default to the suite's protocol
    tests: Visibility | None = None
    attempts: int | None = None
    tasks: Sequence[str] = ()
    limit: int | None = None
    budget: float | None = None
    timeout: float | None = None
    config: Path | None = None
    wider_seconds: float = WIDER_SECONDS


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

    def manifest(self, sandbox: SandboxInfo, cache: Cache) -> RunManifest:
        controls = (GROUND_TRUTH, NULL) if self.controls_first else (GROUND_TRUTH,)
        return RunManifest(
            suite=self.suite.info(),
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
        "included": review.choice == "include",
    }
    return TaskInfo.model_validate(task, from_attributes=True).model_copy(update=known)


def _holds(paths: list[str], name: str) -> bool:
    """Tools read such files in any folder, and the name may be a folder of rules."""
    if name.startswith("*/"):  # the tool's `files` replace or remove the one at the root
        return _holds([f"/{path[1:].partition('/')[2]}" for path in paths], name[2:])
    return any(f"/{name.strip('/')}/" in f"{path}/" for path in paths)


def plan_run(suite: Suite, request: RunRequest) -> Plan:
    _check_numbers(request)
    usual = suite.manifest.benchmark.protocol if suite.manifest.benchmark else MINED_PROTOCOL
    tests = request.tests or usual.tests
    # Only the user's own file: the one in a mined repository could name any command, host or key.
    path = request.config or Path(FILE_NAME)
    tables = (ConfigFile.read(path) if request.config or path.exists() else ConfigFile()).validate(ToolTables)
    tools = tool_specs(request.tools, tables, path.parent, request.timeout)
    tasks = select_tasks(suite, request.tasks, request.limit)
    _check_functions(suite, tools)
    with open_cache() as cache:
        prompts = prompts_for(suite, tasks.values(), tests, cache)
    left_out = prompts.left_out
    check_some_remain(tasks, left_out)
    prices = Prices(tables.prices)
    models = [spec.model for spec in tools if spec.model] + ([tables.judge] if tables.judge else [])
    warnings = _check_prices(models, prices, request.budget)
    if tools and all(each.info.role != "baseline" for each in tools):
        warnings.append("No tool has a model and there is no [baseline] table, so this run has no baseline.")
    return Plan(
        suite,
        {name: task for name, task in tasks.items() if name not in left_out},
        tools,
        request.n or usual.n,
        tests,
        prompts,
        request.attempts or usual.attempts,
        left_out,
        request.budget,
        prices,
        tables.judge,
        tuple(warnings),
        asked=tuple(name for name in BUILT_IN if name in request.tools),
        wider_seconds=request.wider_seconds,
    )


def check_some_remain(tasks: Collection[str], left_out: Mapping[str, str]) -> None:
    if tasks and len(left_out) == len(tasks):
        reasons = "; ".join(dict.fromkeys(WITHHOLDING[reason] for reason in left_out.values()))
        remedy = "`assay audit` gives the evidence, and `assay tasks include` takes a task in."
        if not set(left_out.values()) <= {Flag.UNTESTED_CHANGE, EXCLUDED}:
            remedy += " Use `--tests visible`."
        raise InputError(f"All {len(tasks)} tasks are left out: {reasons}.", remedy)


def as_begun(plan: Plan, out: Path) -> Plan:
    """A run keeps the tasks and prompts with which it began, so that its trials answer the same questions.

    What today's audit rejects is set aside for every tool.
    """
    if not ((out / MANIFEST_FILE).is_file() and (out / "trials").exists()):
        return plan
    earlier = RunManifest.load(out / MANIFEST_FILE)
    begun = {task.id for task in earlier.tasks}
    tasks = {
        name: plan.tasks.get(name) or plan.suite.task(name)
        for name in plan.prompts.texts
        if name in begun or (name in plan.tasks and name not in earlier.left_out)
    }
    texts, left_out = dict(plan.prompts.texts), dict(plan.left_out)
    for name, demands in plan.prompts.demands.items():
        if name in begun and (stored := stored_prompt(out, earlier, name)):
            texts[name] = stored
            if not set(re.findall(r"\w+", " ".join(demands))) <= set(re.findall(r"\w+", stored)):
                left_out.setdefault(name, UNFAIR_PROMPT)
    return replace(plan, tasks=tasks, prompts=replace(plan.prompts, texts=texts), left_out=left_out)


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


def select_tasks(suite: Suite, prefixes: Sequence[str], limit: int | None = None) -> dict[str, Task]:
    if not suite.manifest.tasks:
        raise InputError(f"{suite.folder} has no tasks.", f"`assay report {suite.folder}` says why.")
    return {name: suite.task(name) for name in suite.select(prefixes)[:limit]}


def _check_functions(suite: Suite, tools: Sequence[ToolSpec]) -> None:
    takes_completions = any(listing.function for listing in suite.manifest.problems.values())
    for spec in tools:
        if isinstance(spec.tool, Function) and not takes_completions:
            raise InputError(
                f"{spec.info.name} is a plain function, and {suite.folder} has no functions to complete.",
                "Give an object with a `name` and a method `attempt(workspace)`.",
            )


def _check_numbers(request: RunRequest) -> None:
    if not request.tools or isinstance(request.tools, str):
        raise InputError("Give a list of one or more tools.")
    if request.tests not in ("visible", "hidden", None):
        raise InputError(f"tests must be visible or hidden, not {request.tests!r}.")
    if not 0 <= request.wider_seconds < float("inf"):
        raise InputError(f"wider_seconds must be a number from 0 up, not {request.wider_seconds}.")
    for name in ("n", "attempts", "limit", "budget", "timeout"):
        if (value := getattr(request, name)) is not None and not 0 < value < float("inf"):
            raise InputError(f"{name} must be a number above 0, not {value}.")


def _check_prices(models: list[ModelSettings], prices: Prices, budget: float | None) -> list[str]:
    warnings = {}
    for model in models:
        if model.model and not prices.knows(model.model, model.endpoint):
            remedy = f'Give its `input` and `output` prices under [prices."{model.model}"].'
            if budget or model.budget_usd:
                raise InputError(f"{model.model} has no known price, so no budget could be enforced.", remedy)
            warnings[model.model] = f"{model.model} has no known price, so its cost will be unknown. {remedy}"
    return list(warnings.values())
