"""The grid of tasks by tools, and the evidence that a cell opens.

One task's prompts, diffs and logs are much alike, so they are compressed together. The page unpacks a task
only when one of its cells is opened, which keeps a page of many thousands of trials light.
"""

import gzip
import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from assay.analysis.phrases import counted, dollars
from assay.analysis.pooling import PooledRuns, ToolTrials
from assay.gateway.ledger import read_calls, total_cost
from assay.records.call import Call
from assay.records.comparison import Comparison, TaskRow
from assay.records.run import Trial
from assay.reports.document import DataTable, Grid, GridRow, Mark, one_line, printable
from assay.reports.setup_sections import EXCLUSIONS
from assay.reports.transcript_steps import characters_each, readable_steps
from assay.reports.wording import duration
from assay.suite.runs import trial_file

MOST_CALLS = 40


def task_grid(report: Comparison, pool: PooledRuns, table: DataTable | None) -> Grid:
    tools, disagreements = [tool.name for tool in report.tools], set(report.disagreements)
    trials = (trial for row in pool.rows for cell in row.cells.values() for trial in cell.every)
    steps_characters = characters_each(sum(trial.transcript is not None for trial in trials))

    def is_disputed(task: TaskRow) -> bool:
        return not task.left_out and task.id in disagreements

    def rows() -> Iterator[GridRow]:
        tasks = zip(report.grid, pool.rows, strict=True)
        for task, pooled in sorted(tasks, key=lambda pair: not is_disputed(pair[0])):
            cells = [pooled.cells.get(name) for name in tools]
            yield GridRow(
                id=task.id,
                subject=task.subject + (" (model-labelled settings)" if pooled.task.repaired else ""),
                left_out=EXCLUSIONS[task.left_out] if task.left_out else "",
                marks=[_marks(cell) if cell else [] for cell in cells],
                disputed=is_disputed(task),
                evidence=_pack(cells, steps_characters),
            )

    opens = "outcome, cost and time" if report.redacted else "prompt, diff, test log, steps and model calls"
    return Grid(tools, rows, f"Disagreements come first. Choose a cell for each trial's {opens}.", table)


def _marks(cell: ToolTrials) -> list[Mark]:
    """A trial that a frugal run skipped has none."""
    return [_mark(trial) for trial in cell.trials if trial or not cell.stopped]


def _mark(trial: Trial | None) -> Mark:
    if trial is None or trial.solved is None:
        return "missing"
    return "fail" if not trial.solved else "suspected" if trial.suspicions else "pass"


def _pack(cells: Sequence[ToolTrials | None], steps_characters: int) -> str:
    texts: dict[str, int] = {}

    def packed(folder: Path, trial: Trial) -> dict[str, object]:
        shown = {title: printable(text) for title, text in _parts(folder, trial)}
        if transcript := trial.transcript and trial_file(folder, trial.transcript):
            shown["Steps"] = readable_steps(transcript, steps_characters)
        parts = {title: texts.setdefault(text, len(texts)) for title, text in shown.items()}
        summary = [
            "time unknown" if trial.seconds is None else duration(trial.seconds),
            _cost(trial.cost_usd),
        ]
        if trial.attempts > 1:
            summary.append(counted(trial.attempts, "attempt"))
        if trial.detail:
            summary.append(printable(trial.detail))
        summary += (printable(f"Suspected ({each.kind}). {each.evidence}") for each in trial.suspicions)
        return {
            "number": trial.trial,
            "outcome": f"{trial.outcome}, suspected" if trial.suspicions else trial.outcome,
            "summary": " · ".join(summary),
            "parts": parts,
        }

    tools = [[packed(cell.folder, trial) for trial in cell.every] if cell else [] for cell in cells]
    content = json.dumps({"tools": tools, "texts": list(texts)}, ensure_ascii=False, separators=(",", ":"))
    return b64encode(gzip.compress(content.encode(), compresslevel=6, mtime=0)).decode()


def _parts(folder: Path, trial: Trial) -> list[tuple[str, str]]:
    # A log's verdict is at its end; a diff and a prompt are read from the start.
    files = [
        ("Diff", trial.diff, partial(excerpt, head=20_000, tail=4_000)),
        ("Completion", trial.completion, partial(excerpt, head=12_000, tail=4_000)),
        ("Test log", trial.test_log, partial(excerpt, head=2_000, tail=6_000)),
        ("Prompt", trial.prompt, partial(excerpt, head=12_000, tail=4_000)),
        ("Model calls", trial.requests, partial(_calls)),
        ("Tool log", trial.tool_log, partial(excerpt, head=1_000, tail=3_000)),
    ]
    parts = []
    for title, relative, read in files:
        if relative:
            path = trial_file(folder, relative)
            parts.append((title, read(path) if path else f"[{relative} is not in the run's folder]"))
    if judged := trial.judgement:
        parts.append(("Judge (model-labelled)", f"Score: {judged.score or 'unreadable'}\n{judged.rationale}"))
    return parts


def excerpt(path: Path, head: int, tail: int) -> str:
    cut = path.stat().st_size - head - tail
    with path.open("rb") as file:
        content = file.read(head)
        if cut > 0:
            file.seek(head + cut)
            content += f"\n[{cut:,} bytes left out here; the run's folder has the whole file]\n".encode()
        content += file.read(tail)
    return content.decode(errors="surrogateescape")


def _calls(path: Path) -> str:
    calls = read_calls(path)
    lines = [f"{counted(len(calls), 'call')}, {_cost(total_cost(calls))}", ""]
    lines += (f"{number:>3}  {_call(call)}" for number, call in enumerate(calls[:MOST_CALLS], 1))
    if unshown := calls[MOST_CALLS:]:
        lines.append(f"[{len(unshown):,} more; the run's folder has them all]")
    return "\n".join(lines)


def _call(call: Call) -> str:
    tokens = call.tokens
    counts = f"{tokens.input:,} in, {tokens.cache_read + tokens.cache_write:,} cached, {tokens.output:,} out"
    fields = [
        call.served_by or call.model,
        f"{call.result} ({call.status})" if call.status else call.result,
        duration(call.seconds),
        f"about {counts}" if call.estimated else counts,
        _cost(call.cost_usd),
        call.detail,
    ]
    return one_line("  ".join(filter(None, fields)))


def _cost(usd: float | None) -> str:
    return "price unknown" if usd is None else dollars(usd)
