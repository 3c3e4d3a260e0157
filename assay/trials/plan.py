"""What a run will do, settled and checked before any sandbox starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from assay.config import FILE_NAME, ConfigFile
from assay.config.tools import ModelSettings, ToolTables
from assay.errors import InputError
from assay.gateway.prices import Prices
from assay.records.run import GROUND_TRUTH, NULL, RunManifest, TaskInfo, Visibility
from assay.records.sandbox import SandboxInfo
from assay.records.task import Task
from assay.suite import Suite
from assay.tools.protocol import Tool
from assay.tools.roster import Entrant, control_info, roster

UNFAIR_WHEN_HIDDEN = ("thin_statement", "quotes_fix")


@dataclass(frozen=True)
class RunRequest:
    tools: Sequence[str | Tool]
    n: int = 5
    tests: Visibility = "visible"
    attempts: int = 1
    tasks: Sequence[str] = ()
    limit: int | None = None
    budget: float | None = None
    timeout: float | None = None
    config: Path | None = None


@dataclass(frozen=True)
class Plan:
    suite: Suite
    tasks: dict[str, Task]
    entrants: list[Entrant]  # without the controls
    n: int
    tests: Visibility
    attempts: int = 1
    left_out: dict[str, str] = field(default_factory=dict)
    budget: float | None = None
    prices: Prices = field(default_factory=Prices)
    judge: ModelSettings | None = None
    warnings: tuple[str, ...] = ()

    def manifest(self, sandbox: SandboxInfo) -> RunManifest:
        return RunManifest(
            suite=self.suite.info(),
            sandbox=sandbox,
            n=self.n,
            tests=self.tests,
            attempts=self.attempts,
            tools=(*(entrant.info for entrant in self.entrants), *map(control_info, (GROUND_TRUTH, NULL))),
            tasks=tuple(TaskInfo.model_validate(task, from_attributes=True) for task in self.tasks.values()),
            left_out=self.left_out,
            budget_usd=self.budget,
            price_table=self.prices.name if any(entrant.model for entrant in self.entrants) else None,
            judge=self.judge.model if self.judge else None,
        )


def plan_run(suite: Suite, request: RunRequest) -> Plan:
    _check_numbers(request)
    # Only the user's own file: the one in a mined repository could name any command, host or key.
    path = request.config or Path(FILE_NAME)
    tables = (ConfigFile.read(path) if request.config or path.exists() else ConfigFile()).validate(ToolTables)
    entrants = roster(request.tools, tables, path.parent, request.timeout)
    tasks = select_tasks(suite, request.tasks, request.limit)
    unfair = {name: flag for name, task in tasks.items() for flag in task.flags if flag in UNFAIR_WHEN_HIDDEN}
    left_out = unfair if request.tests == "hidden" else {}
    if len(left_out) == len(tasks):
        raise InputError(
            f"All {len(tasks)} tasks have a statement that is too thin to solve blind, or quotes the fix.",
            "Use `--tests visible`.",
        )
    prices = Prices(tables.prices)
    models = [entrant.model for entrant in entrants if entrant.model] + (
        [tables.judge] if tables.judge else []
    )
    warnings = _check_prices(models, prices, request.budget)
    if entrants and all(entrant.info.role != "baseline" for entrant in entrants):
        warnings.append("No tool has a model and there is no [baseline] table, so this run has no baseline.")
    return Plan(
        suite,
        {name: task for name, task in tasks.items() if name not in left_out},
        entrants,
        request.n,
        request.tests,
        request.attempts,
        left_out,
        request.budget,
        prices,
        tables.judge,
        tuple(warnings),
    )


def select_tasks(suite: Suite, prefixes: Sequence[str], limit: int | None = None) -> dict[str, Task]:
    if not suite.manifest.tasks:
        raise InputError(f"{suite.folder} has no tasks.", f"`assay report {suite.folder}` says why.")
    return {name: suite.task(name) for name in suite.select(prefixes)[:limit]}


def _check_numbers(request: RunRequest) -> None:
    if not request.tools or isinstance(request.tools, str):
        raise InputError("Give a list of one or more tools.")
    if request.tests not in ("visible", "hidden"):
        raise InputError(f"tests must be visible or hidden, not {request.tests!r}.")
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
