"""A transcript as the steps that a cell shows, cut to a size that the page can afford."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from atif import ContentPart, Step, ToolCall, Trajectory

from assay.errors import InputError
from assay.gateway.transcript.storage import LARGEST_MB, shortened
from assay.records.bounded import read_file
from assay.reports.document import one_line, printable

PAGE_CHARACTERS = 10_000_000  # for all the transcripts of a report
_MOST_CHARACTERS = 100_000  # for one
_LONGEST_TEXT, _SHORTEST_TEXT = 4000, 120
_LONGEST_HEADING = 80
_ROW_OVERHEAD = 50  # its punctuation, and the note that it was cut


class Row(NamedTuple):
    kind: str  # a class of the style sheet
    heading: str
    text: str


def characters_each(transcripts: int) -> int:
    return min(PAGE_CHARACTERS // max(transcripts, 1), _MOST_CHARACTERS)


def readable_steps(path: Path, characters: int) -> str:
    """The rows, as JSON."""
    try:
        steps = Trajectory.model_validate_json(read_file(path, 2 * LARGEST_MB)).steps
    except (InputError, ValueError):
        return json.dumps([Row("error", "Unreadable", f"{path.name} is not a transcript that Assay wrote.")])
    rows = _within([row for step in steps for row in _rows(step)], characters)
    shown = [Row(row.kind, one_line(row.heading), printable(row.text)) for row in rows]
    return json.dumps(shown, ensure_ascii=False, separators=(",", ":"))


def _rows(step: Step) -> Iterator[Row]:
    number, results = step.step_id, step.observation.results if step.observation else []
    if step.reasoning_content:
        yield Row("aside", f"{number}. Reasoning", step.reasoning_content)
    if message := _text(step.message):
        if step.source == "system" or step.is_copied_context:
            yield Row("aside", f"{number}. {'System' if step.source == 'system' else 'Example'}", message)
        else:
            yield Row(step.source, f"{number}. {'Prompt' if step.source == 'user' else 'Model'}", message)
    calls = step.tool_calls or []
    for call in calls:
        yield Row("call", f"{number}. Calls {call.function_name[:_LONGEST_HEADING]}", _arguments(call))
        answers = (result for result in results if result.source_call_id == call.tool_call_id)
        yield from (Row("result", "Result", _text(result.content)) for result in answers)
    yield from (Row("result", "Result", _text(each.content)) for each in results if not each.source_call_id)
    if error := (step.extra or {}).get("error"):
        yield Row("error", f"{number}. Failed", str(error))


def _text(content: str | list[ContentPart] | None) -> str:
    return "\n".join(part.text or "" for part in content) if isinstance(content, list) else content or ""


def _arguments(call: ToolCall) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in call.arguments.items()
    )


def _within(rows: list[Row], characters: int) -> list[Row]:
    """Every text gets shorter before any step is left out."""
    longest = _LONGEST_TEXT
    while longest > _SHORTEST_TEXT and sum(_size(row, longest) for row in rows) > characters:
        longest = max(longest * 2 // 3, _SHORTEST_TEXT)
    if sum(_size(row, longest) for row in rows) > characters:
        kept = characters // (longest + _ROW_OVERHEAD + _LONGEST_HEADING // 4) // 2
        gap = Row("aside", "Steps left out", "The run's folder has the whole transcript.")
        rows = [*rows[:kept], gap, *rows[len(rows) - kept :]] if 2 * kept < len(rows) else rows
    return [row._replace(text=shortened(row.text, longest)) for row in rows]


def _size(row: Row, longest: int) -> int:
    return min(len(row.text), longest) + len(row.heading) + _ROW_OVERHEAD
