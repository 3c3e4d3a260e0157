"""The rows of the three benchmarks, checked and brought to one form."""

from collections.abc import Mapping
from dataclasses import dataclass

from assay.errors import InputError
from assay.exchange.problems import LANGUAGES, language_named
from assay.suite.rows import Row, read_rows
from assay.tools.completions.syntax import definitions


@dataclass(frozen=True)
class FunctionEntry:
    name: str
    language: str
    function: str
    start: str  # the file as far as the completion
    reference: str  # a completion
    test: str
    multilingual: bool  # from HumanEval-X, where the test runs itself


def read_entries(files: Mapping[str, bytes]) -> list[FunctionEntry]:
    places: dict[str, str] = {}
    entries = []
    for origin, content in files.items():
        for row in read_rows(content, origin, "task_id"):
            entry = _entry(row)
            if entry.name in places:
                raise InputError(
                    f"{row.place}: `task_id` {entry.name} is taken, by {places[entry.name]}.",
                    "Name one file." if len(files) > 1 else "",
                )
            places[entry.name] = row.place
            entries.append(entry)
    return entries


def _entry(row: Row) -> FunctionEntry:
    name, prompt, test = (_filled(row, field) for field in ("task_id", "prompt", "test"))
    reference = row.text("canonical_solution")
    if "plus_input" in row.fields:
        raise InputError(
            f"{row.place}: `plus_input` holds tests without their expected results.",
            "Import HumanEvalPlus-OriginFmt.jsonl.gz, from the same release.",
        )
    language = language_named(name.partition("/")[0])
    if "declaration" not in row.fields and language in (None, "python"):
        if not (function := row.text("entry_point")).isidentifier():
            raise InputError(f"{row.place}: `entry_point` must be a function's name, not {function!r}.")
        return FunctionEntry(name, "python", function, prompt, reference, test, multilingual=False)
    if language is None:
        raise InputError(
            f"{row.place}: `task_id` must start with one of {', '.join(LANGUAGES)}, then a slash."
        )
    declared = definitions(row.text("declaration"), language)
    if not declared:
        raise InputError(f"{row.place}: `declaration` declares no function.")
    if language == "go":
        prompt, test = f"package main\n\n{prompt}", f"{row.text('test_setup')}\n{test}"
    elif language == "rust":  # its prompt is only the comment
        prompt = row.text("declaration") + prompt
    function = max(declared, key=declared.__getitem__)
    return FunctionEntry(name, language, function, prompt, reference, test, multilingual=True)


def _filled(row: Row, field: str) -> str:
    if not (value := row.text(field)).strip():
        raise InputError(f"{row.place}: `{field}` is empty.")
    return value
