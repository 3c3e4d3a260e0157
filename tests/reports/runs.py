"""Runs made up for tests."""

import gzip
import random
import re
from base64 import b64decode
from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.records.call import Call, CallResult
from assay.records.run import (
    GROUND_TRUTH,
    NAIVE,
    NULL,
    SCORING_RULES,
    Footprint,
    RunManifest,
    SuiteInfo,
    TaskInfo,
    Tokens,
    ToolInfo,
    Trial,
    TrialOutcome,
)
from assay.records.sandbox import SandboxInfo
from assay.records.task import Size
from assay.suite.runs import Run

# For each tool, a word for each task and a letter for each trial: P passed, F failed, X was lost to a
# fault, and "." has not been run.
Results = Mapping[str, Sequence[str]]

_ROLES = {GROUND_TRUTH: "control", NULL: "control", NAIVE: "baseline"}
_LETTERS = {
    "P": (True, TrialOutcome.SOLVED),
    "F": (False, TrialOutcome.FAILED),
    "X": (None, TrialOutcome.HARNESS_ERROR),
}


def run_of(results: Results, first_task: int = 0, **settings: object) -> Run:
    """Both controls are added, and behave, unless `results` says otherwise."""
    words = next(iter(results.values()))
    results = {GROUND_TRUTH: "P" * len(words), NULL: "F" * len(words), **results}
    tasks = [_task(first_task + index) for index in range(len(words))]
    manifest = RunManifest(
        suite=SuiteInfo(
            name="widgets",
            content_hash="5" * 64,
            regression="touched",
            examined=8 * len(tasks),
            candidates=2 * len(tasks),
            kept=len(tasks),
            environment_failures=1,
        ),
        sandbox=SandboxInfo(kind="bwrap", ceilings="rlimits"),
        n=len(words[0]),
        tests="visible",
        attempts=1,
        tools=[
            ToolInfo(name=name, role=_ROLES.get(name, "candidate"), content_hash="a" * 16) for name in results
        ],
        tasks=tasks,
    )
    trials = [
        _trial(task, tool, number, letter)
        for tool, outcomes in results.items()
        for task, word in zip(tasks, outcomes, strict=True)
        for number, letter in enumerate(word, 1)
        if letter != "."
    ]
    return Run(Path("run"), manifest.model_copy(update=settings), tuple(trials))


def changed(run: Run, tasks=None, tools=None, trials=None) -> Run:
    """The same run, with these fields set on every task, tool or trial."""

    def updated(records, fields):
        return tuple(record.model_copy(update=fields) for record in records)

    parts = {"tasks": updated(run.manifest.tasks, tasks), "tools": updated(run.manifest.tools, tools)}
    return Run(run.folder, run.manifest.model_copy(update=parts), updated(run.trials, trials))


def marked(run: Run, tool: str, count: int, **fields) -> Run:
    """The same run, with these fields set on the tool's first trials."""
    chosen = {id(trial) for trial in [trial for trial in run.trials if trial.tool == tool][:count]}
    trials = (trial.model_copy(update=fields) if id(trial) in chosen else trial for trial in run.trials)
    return Run(run.folder, run.manifest, tuple(trials))


def configured(run: Run, name: str, **fields) -> Run:
    """The same run, with these fields set on one tool."""
    tools = (tool.model_copy(update=fields) if tool.name == name else tool for tool in run.manifest.tools)
    return Run(run.folder, run.manifest.model_copy(update={"tools": tuple(tools)}), run.trials)


def saved(run: Run, folder: Path) -> Path:
    run.manifest.save(folder / "run.json")
    (folder / "trials.jsonl").write_text("".join(trial.to_json(indent=None) for trial in run.trials))
    return folder


def saved_with_evidence(run: Run, folder: Path, text: str) -> Path:
    """Every trial's files hold their own kind, then `text`."""
    folder.mkdir(exist_ok=True)
    files = {kind: f"{kind}.txt" for kind in ("prompt", "diff", "test_log", "tool_log")}
    for kind, name in files.items():
        (folder / name).write_text(f"{kind} {text}", errors="surrogateescape")
    call = Call(id="1", started="", path="/", result=CallResult.OPEN, model="small-1")
    answered = call.model_copy(update={"result": CallResult.ANSWERED, "cost_usd": 0.25, "detail": text})
    (folder / "requests.jsonl").write_text(call.to_json(indent=None) + answered.to_json(indent=None))
    return saved(changed(run, trials=files | {"requests": "requests.jsonl"}), folder)


def drawn(rates: Mapping[str, float], tasks: int, n: int = 5, seed: int = 0) -> Results:
    """Results on tasks that differ in difficulty, alike for every tool."""
    chance = random.Random(seed)
    ease = [chance.uniform(-0.5, 0.5) for _ in range(tasks)]
    return {
        tool: ["".join("P" if chance.random() < rate + task else "F" for _ in range(n)) for task in ease]
        for tool, rate in rates.items()
    }


def everything_in(page: str) -> str:
    """A report, with the evidence that it carries unpacked."""
    packed = re.findall(r'<script type="application/gzip">(.*?)</script>', page)
    return page + "".join(gzip.decompress(b64decode(each)).decode() for each in packed)


def _task(index: int) -> TaskInfo:
    return TaskInfo(
        id=f"{index:012x}",
        content_hash=f"{index:064x}",
        identity=f"identity of {index}",
        subject=f"Fix the parser, part {index}",
        date=f"{2020 + index % 4}-06-15T00:00:00Z",
        directory=("pkg/core", "pkg/cli")[index % 2],
        size=Size(files=1, lines=(4, 10, 40)[index % 3]),
        red_by="assertion" if index % 5 else "load",
    )


def _trial(task: TaskInfo, tool: str, number: int, letter: str) -> Trial:
    solved, outcome = _LETTERS[letter]
    return Trial(
        task=task.id,
        tool=tool,
        trial=number,
        solved=solved,
        outcome=outcome,
        rules=SCORING_RULES,
        cost_usd=0.25,
        seconds=10 * number,
        tokens=Tokens(input=1000, output=100),
        task_hash=task.content_hash,
        tool_hash="a" * 16,
        footprint=Footprint(size=Size(files=1, lines=20), real_files_touched=1, other_files_touched=0),
    )
