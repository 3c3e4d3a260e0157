"""From what the user asks for to a plan for each suite."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from assay.analysis.phrases import counted
from assay.cache import open_cache
from assay.config import FILE_NAME, ConfigFile
from assay.config.tools import ModelSettings, ToolTables
from assay.errors import InputError
from assay.gateway.prices import Prices
from assay.records.benchmark import RunProtocol
from assay.records.formats import WIDER_SECONDS
from assay.records.run import NAIVE, RunManifest, Visibility
from assay.suite import Suite
from assay.suite.parts import matching
from assay.suite.runs import Run
from assay.tools.specs import BUILT_IN, Function, ToolSpec, Wanted, tool_specs
from assay.trials.plan import Plan, check_some_remain
from assay.trials.prompt import prompts_for
from assay.trials.selection import draw_sample, names_by_suite, select_tasks

MINED_PROTOCOL = RunProtocol(n=5, tests="visible", attempts=1)


@dataclass(frozen=True)
class RunRequest:
    tools: Sequence[Wanted]
    n: int | None = None  # these three default to each suite's protocol
    tests: Visibility | None = None
    attempts: int | None = None
    tasks: Sequence[str] = ()
    limit: int | None = None  # this, `sample` and `pilot` count the tasks of each suite
    budget: float | None = None
    timeout: float | None = None
    config: Path | None = None
    wider_seconds: float = WIDER_SECONDS
    sample: int | None = None
    seed: int | None = None
    frugal: bool = False
    baseline: bool = True
    pilot: int | None = None


def plan_run(suites: Sequence[Suite], request: RunRequest, earlier: Run | None = None) -> list[Plan]:
    """`earlier` is the run that the command will add to."""
    _check_request(request)
    if not suites:
        raise InputError("Give one or more suites.")
    # Only the user's own file: the one in a mined repository could name any command, host or key.
    path = request.config or Path(FILE_NAME)
    tables = (ConfigFile.read(path) if request.config or path.exists() else ConfigFile()).validate(ToolTables)
    tools = _tools(request, tables, path.parent, earlier)
    models = [spec.model for spec in tools if spec.model] + ([tables.judge] if tables.judge else [])
    warnings = check_prices(models, Prices(tables.prices), request.budget)
    if tools and request.baseline and all(each.info.role != "baseline" for each in tools):
        warnings.append("No tool has a model and there is no [baseline] table, so this run has no baseline.")
    suites = list({suite.folder.resolve(): suite for suite in suites}.values())
    begun = [
        part.manifest if part and not part.manifest.is_pilot else None for part in matching(earlier, suites)
    ]
    plans = [
        _plan_suite(suite, replace(request, tasks=names), tools, tables, manifest)
        for suite, names, manifest in zip(suites, names_by_suite(suites, request.tasks), begun, strict=True)
        if names or not request.tasks
    ]
    owners = {
        task.id: suite for suite, part in zip(suites, begun, strict=True) if part for task in part.tasks
    }
    first, *rest = _labelled(_without_repeats(plans, owners))
    return [replace(first, warnings=(*warnings, *first.warnings)), *rest]


def _tools(request: RunRequest, tables: ToolTables, home: Path, earlier: Run | None) -> list[ToolSpec]:
    specs = tool_specs(request.tools, tables, home, request.timeout)
    named = [spec for spec in specs if spec.info.role != "baseline"]
    if not request.baseline:
        return named
    # The baseline borrows the first tool's model. In a run that has begun, that is the tool that came first.
    begun = {tool.content_hash for tool in earlier.manifest.tools} if earlier else set()
    if begun and len(named) < len(specs) and specs[-1].info.content_hash not in begun:
        for tool, spec in zip((each for each in request.tools if each not in BUILT_IN), named, strict=True):
            baseline = tool_specs([tool], tables, home, request.timeout)[-1] if spec.model else spec
            if baseline.info.role == "baseline" and baseline.info.content_hash in begun:
                return [*named, baseline]
    return specs


def _plan_suite(
    suite: Suite, request: RunRequest, tools: list[ToolSpec], tables: ToolTables, begun: RunManifest | None
) -> Plan:
    usual = suite.manifest.benchmark.protocol if suite.manifest.benchmark else MINED_PROTOCOL
    tests, seed = request.tests or usual.tests, request.seed or 0
    tasks = select_tasks(suite, request.tasks, request.limit, begun)
    _check_functions(suite, tools)
    with open_cache() as cache:
        prompts = prompts_for(suite, tasks.values(), tests, cache)
    check_some_remain(tasks, prompts.left_out)
    if request.sample:
        tasks = draw_sample(tasks, prompts.left_out, request.sample, seed, begun)
        prompts = replace(prompts, texts={name: prompts.texts[name] for name in tasks})
    left_out = {name: why for name, why in prompts.left_out.items() if name in tasks}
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
        Prices(tables.prices),
        tables.judge,
        asked=tuple(name for name in BUILT_IN if name in request.tools),
        wider_seconds=request.wider_seconds,
        limit=request.limit,
        sample_seed=seed if request.sample else None,
        frugal=request.frugal,
        no_baseline=not request.baseline,
        pilot=request.pilot,
    )


def _without_repeats(plans: Sequence[Plan], begun: Mapping[str, Suite]) -> list[Plan]:
    """A task that two suites hold, as those of a fork and its origin may, counts for one alone.

    That is the one under which the run has it, or else the first.
    """
    owners = {name: plan.suite for plan in reversed(plans) for name in plan.prompts.texts}
    owners |= {name: suite for name, suite in begun.items() if name in suite.manifest.tasks}
    kept, warnings = [], []
    for plan in plans:
        suite = plan.suite
        repeats = {name for name in plan.prompts.texts if owners[name] is not suite}
        for name in sorted(repeats):
            if suite.identity(suite.task(name)) != owners[name].identity(owners[name].task(name)):
                raise InputError(
                    f"{owners[name].folder} and {suite.folder} hold different versions of the task {name}.",
                    "Run them separately.",
                )
        texts = {name: text for name, text in plan.prompts.texts.items() if name not in repeats}
        tasks = {name: task for name, task in plan.tasks.items() if name in texts}
        left_out = {name: why for name, why in plan.left_out.items() if name in texts}
        if tasks:
            kept.append(
                replace(plan, tasks=tasks, left_out=left_out, prompts=replace(plan.prompts, texts=texts))
            )
        if repeats:
            warnings.append(f"{suite.folder} repeats {counted(len(repeats), 'task')} of another suite.")
    if not kept:
        raise InputError(
            "Every task that is asked for is in the run under another suite.", "Name its tasks too."
        )
    return [replace(kept[0], warnings=tuple(warnings)), *kept[1:]]


def _labelled(plans: Sequence[Plan]) -> list[Plan]:
    names, folders = Counter(plan.name for plan in plans), Counter(plan.suite.folder.name for plan in plans)

    def label(plan: Plan) -> str:
        folder = plan.suite.folder
        return f"{plan.name} ({folder.name if folders[folder.name] == 1 else folder})"

    return [replace(plan, label=label(plan)) if names[plan.name] > 1 else plan for plan in plans]


def _check_functions(suite: Suite, tools: Sequence[ToolSpec]) -> None:
    takes_completions = any(listing.function for listing in suite.manifest.problems.values())
    for spec in tools:
        if isinstance(spec.tool, Function) and not takes_completions:
            raise InputError(
                f"{spec.info.name} is a plain function, and {suite.folder} has no functions to complete.",
                "Give an object with a `name` and a method `attempt(workspace)`.",
            )


def _check_request(request: RunRequest) -> None:
    if not request.tools or isinstance(request.tools, str):
        raise InputError("Give a list of one or more tools.")
    if request.tests not in ("visible", "hidden", None):
        raise InputError(f"tests must be visible or hidden, not {request.tests!r}.")
    if not 0 <= request.wider_seconds < float("inf"):
        raise InputError(f"wider_seconds must be a number from 0 up, not {request.wider_seconds}.")
    if NAIVE in request.tools and not request.baseline:
        raise InputError("naive is the baseline, so it cannot be both named and left out.")
    if request.seed is not None and request.sample is None:
        raise InputError("A seed draws a sample, and none is asked for.", "Add --sample N.")
    for name in ("n", "attempts", "limit", "sample", "seed", "pilot"):
        if not isinstance(value := getattr(request, name), int | None):
            raise InputError(f"{name} must be a whole number, not {value!r}.")
    for name in ("n", "attempts", "limit", "sample", "pilot", "budget", "timeout"):
        if (value := getattr(request, name)) is not None and not 0 < value < float("inf"):
            raise InputError(f"{name} must be a number above 0, not {value}.")


def check_prices(models: list[ModelSettings], prices: Prices, budget: float | None) -> list[str]:
    warnings = {}
    for model in models:
        if model.model and not prices.knows(model.model, model.endpoint):
            remedy = f'Give its `input` and `output` prices under [prices."{model.model}"].'
            if budget or model.budget_usd:
                raise InputError(f"{model.model} has no known price, so no budget could be enforced.", remedy)
            warnings[model.model] = f"{model.model} has no known price, so its cost will be unknown. {remedy}"
    return list(warnings.values())
