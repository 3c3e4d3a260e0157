"""Records with no code, path, message, test name or private name in them.

Each is rebuilt from a list of fields known to be safe, before any analysis, so a field that a later
release adds stays out until someone lists it.
"""

from collections.abc import Sequence
from typing import TypeVar

from assay.analysis.groups import day_of
from assay.analysis.names import (
    EDIT_FORMATS,
    base_name,
    is_public_host,
    is_public_tool,
    is_public_version,
    public_model,
    public_price_table,
)
from assay.analysis.phrases import counted
from assay.records.base import Record
from assay.records.benchmark import ALREADY_PASSES, Benchmark, RowOutcome, TargetDifferences
from assay.records.comparison import WITHHOLDING
from assay.records.lint import LinterResult
from assay.records.public import Contents
from assay.records.run import RunManifest, SuiteInfo, TaskInfo, ToolInfo, Trial
from assay.records.sandbox import SandboxInfo
from assay.records.suite import Examined, Source, Yield
from assay.suite.runs import Run

REDACTED = "(redacted)"

Kept = TypeVar("Kept", bound=Record)


class _Aliases(dict[str, str]):
    """Numbers things in order of appearance. A hash would let a reader test guesses."""

    def __init__(self, noun: str) -> None:
        self.noun = noun

    def __missing__(self, name: str) -> str:
        return self.setdefault(name, f"{self.noun}-{len(self) + 1}") if name else ""

    def each(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(self[name] for name in names)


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
        "walk limit want since until",
        commits=tuple(REDACTED for _ in chosen.commits),
        path=chosen.path and REDACTED,
    )
    sandbox = _sandbox(report.settings.sandbox)
    notice = "This copy is redacted, and its dates are rounded down to the month."
    if repaired := sum(bool(each.task and each.detail) for each in report.commits):  # no other task has one
        notice += f" A tool proposed the settings of {counted(repaired, 'task')} (model-labelled)."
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
    names = _RunRedactor(imported=all(run.manifest.suite.benchmark for run in runs))
    return [
        Run(run.folder, names.manifest(run.manifest), tuple(map(names.trial, run.trials))) for run in runs
    ]


class _RunRedactor:
    """One for all the runs of a report, so that a thing has the same alias in each."""

    def __init__(self, imported: bool) -> None:
        self._imported = imported  # then a directory is a language
        self._suites, self._tasks, self._directories, self._tests = map(
            _Aliases, ("suite", "task", "directory", "test")
        )
        self._tools, self._models, self._hashes, self._files = map(
            _Aliases, ("tool", "model", "hash", "file")
        )

    def manifest(self, original: RunManifest) -> RunManifest:
        version = original.assay_version
        tasks = tuple(map(self._task, original.tasks))
        return _only(
            original,
            "n tests tests_known attempts budget_usd asked controls_first test_seconds earlier_sizes "
            "wider_seconds limit sample_seed frugal no_baseline",
            suite=self._suite(original.suite),
            parts=tuple(
                _only(
                    part,
                    "n tests attempts wider_seconds earlier_sizes",
                    suite=self._suite(part.suite),
                    tasks=self._tasks.each(part.tasks),
                )
                for part in original.parts
            ),
            started=day.isoformat() if (day := day_of(original.started or "")) else None,
            assay_version=version and (version if is_public_version(version) else REDACTED),
            sandbox=_sandbox(original.sandbox),
            tools=tuple(map(self._tool, original.tools)),
            piloted=tuple(map(self._tool_name, original.piloted)),
            tasks=tasks,
            left_out={
                self._tasks[name]: why if why in WITHHOLDING else REDACTED
                for name, why in original.left_out.items()
            },
            samples={
                self._tool_name(tool): {self._tasks[name]: count for name, count in counts.items()}
                for tool, counts in original.samples.items()
            },
            flaky={self._tasks[name]: self._tests.each(tests) for name, tests in original.flaky.items()},
            price_table=original.price_table and (public_price_table(original.price_table) or REDACTED),
        )

    def trial(self, trial: Trial) -> Trial:
        judged, format = trial.judgement, trial.edit_format
        return _only(
            trial,
            "trial solved outcome cost_usd lost_usd cost_estimated seconds tokens attempts planted_test "
            "checks task_hash footprint well_formed rules provider_faults context_overflows cut_replies "
            "wider_files",
            task=self._tasks[trial.task],
            tool=self._tool_name(trial.tool),
            tool_hash=self._hashes[trial.tool_hash],
            edit_format=format if format in (None, *EDIT_FORMATS) else REDACTED,
            models=tuple(map(self._model, trial.models)),
            suspicions=tuple(_only(each, "kind", evidence="") for each in trial.suspicions),
            lint=trial.lint and tuple(map(_linter_result, trial.lint)),
            flaky=self._tests.each(trial.flaky),
            dropped=self._files.each(trial.dropped),
            judgement=judged
            and _only(judged, "score cost_usd", model=self._model(judged.model), rationale=""),
        )

    def _suite(self, suite: SuiteInfo) -> SuiteInfo:
        benchmark = _benchmark(suite.benchmark) if suite.benchmark else None
        return _only(
            suite,
            "content_hash regression examined candidates kept environment_failures other_sizes "
            "skips_measured",
            name=benchmark.name if benchmark and benchmark.public else self._suites[suite.name],
            benchmark=benchmark,
            other_directories={
                self._directories[name]: count for name, count in suite.other_directories.items()
            },
        )

    def _task(self, task: TaskInfo) -> TaskInfo:
        is_language = self._imported and task.directory.isalpha()
        return _only(
            task,
            "content_hash identity date size red_by reworded included repaired",  # a report shows only groups
            id=self._tasks[task.id],
            subject="",
            directory=task.directory if is_language else self._directories[task.directory],
            flags=tuple(flag for flag in task.flags if flag == ALREADY_PASSES),
            instruction_files=self._files.each(task.instruction_files),
        )

    def _tool(self, tool: ToolInfo) -> ToolInfo:
        host = tool.endpoint_host
        return _only(
            tool,
            "role budget_usd seconds demonstration seat_usd outside_sandbox",
            name=self._tool_name(tool.name),
            content_hash=self._hashes[tool.content_hash],
            version=tool.version and (tool.version if is_public_version(tool.version) else REDACTED),
            model=tool.model and self._model(tool.model),
            endpoint_host=host and (host if is_public_host(host) else REDACTED),
            command=tool.command and REDACTED,
            instruction_files=self._files.each(tool.instruction_files),
            given_files=self._files.each(tool.given_files),
            removed_files=self._files.each(tool.removed_files),
        )

    def _tool_name(self, name: str) -> str:
        return name if is_public_tool(name) else self._tools[name]

    def _model(self, model: str) -> str:
        return public_model(model) or self._models[base_name(model)]


def redact_contents(contents: Contents) -> Contents:
    tasks = _Aliases("task")
    flagged = tuple(_only(each, "flags", task=tasks[each.task], note="") for each in contents.flagged)
    tests = _Aliases("test")
    rows = {tasks[name]: _row_outcome(outcome, tests) for name, outcome in contents.rows.items()}
    safe = "content_hash tasks languages seconds"
    return _only(contents, safe, benchmark=_benchmark(contents.benchmark), flagged=flagged, rows=rows)


def _row_outcome(outcome: RowOutcome, tests: "_Aliases") -> RowOutcome:
    targets = outcome.targets and TargetDifferences(
        **{kind: tests.each(ids) for kind, ids in outcome.targets}
    )
    return _only(outcome, "reason", detail=outcome.detail and REDACTED, targets=targets)


def _linter_result(result: LinterResult) -> LinterResult:
    return _only(result, "kind added beyond_real_fix", linter=result.kind, fault=result.fault and REDACTED)


def _benchmark(benchmark: Benchmark) -> Benchmark:
    return _only(benchmark, "size protocol public", name=benchmark.name if benchmark.public else REDACTED)


def _sandbox(sandbox: SandboxInfo) -> SandboxInfo:
    return _only(sandbox, "kind ceilings", image=sandbox.image and REDACTED)


def _only(record: Kept, safe: str, **replaced: object) -> Kept:
    return type(record)(**{name: getattr(record, name) for name in safe.split()}, **replaced)
