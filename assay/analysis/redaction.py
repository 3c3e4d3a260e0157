"""Records with no code, path, message or test name in them.

Each is rebuilt from a list of fields known to be safe, before any analysis, so a field that a later
release adds stays out until someone lists it.
"""

import re
from collections.abc import Sequence
from typing import TypeVar

from assay.analysis.phrases import counted
from assay.records.base import Record
from assay.records.benchmark import ALREADY_PASSES, Benchmark
from assay.records.comparison import WITHHOLDING
from assay.records.public import Contents
from assay.records.run import RunManifest, TaskInfo, ToolInfo, Trial
from assay.records.sandbox import SandboxInfo
from assay.records.suite import Examined, Source, Yield
from assay.suite.runs import Run

REDACTED = "(redacted)"
# A product's name or version. A model can also be named by its path on a disk, which this refuses.
_PRODUCT = re.compile(r"\w[\w.:+@-]*(?:[ /][\w(][\w.:+@()-]*){0,4}")

Kept = TypeVar("Kept", bound=Record)


class _Aliases(dict[str, str]):
    """Numbers things in order of appearance. A hash would let a reader test guesses."""

    def __init__(self, noun: str) -> None:
        self.noun = noun

    def __missing__(self, name: str) -> str:
        return self.setdefault(name, f"{self.noun}-{len(self) + 1}") if name else ""


def redact_yield(report: Yield) -> Yield:
    commits, causes, directories = _Aliases("commit"), _Aliases("cause"), _Aliases("directory")

    def examined(each: Examined) -> Examined:
        return _only(
            each,
            "outcome reason size ecosystem",
            commit=commits[each.commit],
            date=f"{each.date[:7]}-01" if each.date else "",  # the day and a size could identify a commit
            subject="",
            detail=causes[each.detail],
            directory=each.directory and directories[each.directory],
            project=each.project and directories[each.project],
        )

    chosen = report.settings.selection
    selection = _only(
        chosen,
        "walk limit since until",
        commits=tuple(REDACTED for _ in chosen.commits),
        path=chosen.path and REDACTED,
    )
    sandbox = _sandbox(report.settings.sandbox)
    notice = "This copy is redacted, and its dates are rounded down to the month."
    if report.warnings:
        notice += f" The original has {counted(len(report.warnings), 'warning')}."
    return _only(
        report,
        "examined candidates kept skipped rejected environment_failures",
        source=Source(name=REDACTED, location=REDACTED, rev=REDACTED, revision=REDACTED),
        settings=_only(
            report.settings, "regression limits", selection=selection, sandbox=sandbox, overrides=""
        ),
        warnings=(notice,),
        commits=tuple(map(examined, report.commits)),
        projects=tuple(
            _only(
                each,
                "ecosystem candidates kept rejected environment_failures",
                project=directories[each.project],
            )
            for each in report.projects
        ),
    )


def redact_runs(runs: Sequence[Run]) -> list[Run]:
    tasks, directories = _Aliases("task"), _Aliases("directory")
    imported = all(run.manifest.suite.benchmark for run in runs)  # then a directory is a language

    def task(info: TaskInfo) -> TaskInfo:
        directory = info.directory if imported and info.directory.isalpha() else directories[info.directory]
        flags = tuple(flag for flag in info.flags if flag == ALREADY_PASSES)
        names = {"id": tasks[info.id], "subject": "", "directory": directory, "flags": flags}
        return _only(info, "content_hash date size red_by", **names)

    def manifest(original: RunManifest) -> RunManifest:
        benchmark = _benchmark(original.suite.benchmark) if original.suite.benchmark else None
        safe = "content_hash regression examined candidates kept environment_failures"
        return _only(
            original,
            "n tests attempts budget_usd asked controls_first test_seconds",
            suite=_only(
                original.suite, safe, name=benchmark.name if benchmark else REDACTED, benchmark=benchmark
            ),
            sandbox=_sandbox(original.sandbox),
            tools=tuple(map(_tool, original.tools)),
            tasks=tuple(map(task, original.tasks)),
            left_out={
                tasks[name]: why if why in WITHHOLDING else REDACTED
                for name, why in original.left_out.items()
            },
            samples={
                tool: {tasks[name]: count for name, count in counts.items()}
                for tool, counts in original.samples.items()
            },
            price_table=_product(original.price_table),
        )

    return [
        Run(run.folder, manifest(run.manifest), tuple(_trial(each, tasks[each.task]) for each in run.trials))
        for run in runs
    ]


def redact_contents(contents: Contents) -> Contents:
    tasks = _Aliases("task")
    flagged = tuple(_only(each, "flags", task=tasks[each.task], note="") for each in contents.flagged)
    safe = "content_hash tasks languages seconds"
    return _only(contents, safe, benchmark=_benchmark(contents.benchmark), flagged=flagged)


def _benchmark(benchmark: Benchmark) -> Benchmark:
    return _only(benchmark, "size protocol public", name=benchmark.name if benchmark.public else REDACTED)


def _tool(tool: ToolInfo) -> ToolInfo:
    return _only(
        tool,
        "name role content_hash budget_usd seconds demonstration",
        version=_product(tool.version),
        model=_product(tool.model),
        command=tool.command and REDACTED,
        instruction_files=tuple(REDACTED for _ in tool.instruction_files),
    )


def _trial(trial: Trial, task: str) -> Trial:
    judged = trial.judgement
    return _only(
        trial,
        "tool trial solved outcome cost_usd cost_estimated seconds tokens attempts planted_test "
        "task_hash tool_hash footprint well_formed",
        edit_format=_product(trial.edit_format),
        task=task,
        models=tuple(map(_product, trial.models)),
        judgement=judged and _only(judged, "score cost_usd", model=_product(judged.model), rationale=""),
    )


def _sandbox(sandbox: SandboxInfo) -> SandboxInfo:
    return _only(sandbox, "kind ceilings", image=sandbox.image and REDACTED)


def _product(name: str | None) -> str | None:
    return name if not name or _PRODUCT.fullmatch(name) else REDACTED


def _only(record: Kept, safe: str, **replaced: object) -> Kept:
    return type(record)(**{name: getattr(record, name) for name in safe.split()}, **replaced)
