"""`assay audit`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from assay.audit import Finding, TaskAudit

_MOST_SHOWN = 3  # findings of one flag in one task


@click.command()
@click.argument("source", metavar="SUITE|FILE", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def audit(source: Path, as_json: bool) -> None:
    """Find the tasks whose tests demand what their statements do not give.

    FILE holds SWE-bench rows, and needs no repository. No test is run and no model is called. The evidence
    quotes the code.
    """
    from assay.audit import audit_rows
    from assay.reports import printable

    audits = _of_suite(source) if source.is_dir() else audit_rows(source)
    if as_json:
        click.echo(json.dumps({"tasks": list(map(_fields, audits))}, indent=2))
    else:
        click.echo("\n".join(map(printable, _lines(audits))))


def _of_suite(folder: Path) -> list["TaskAudit"]:
    from assay.audit import audit_task
    from assay.cache import open_cache
    from assay.suite import load_suite

    suite = load_suite(folder)
    with open_cache() as cache, suite.objects(cache) as store:
        audits = [audit_task(store, task, suite.statement(task)) for task in suite.tasks]
    # A public benchmark is run as it was published, or its scores would compare with nothing.
    return [each.unmended() for each in audits] if suite.manifest.benchmark else audits


def _fields(task: "TaskAudit") -> dict[str, object]:
    evidence = dict.fromkeys(
        (each.flag, each.evidence, each.path, each.line) for each in task.findings if each.flagged
    )
    return {
        "id": task.id,
        "flags": task.flags,
        "unfair": task.unfair,
        "evidence": [dict(zip(("flag", "text", "path", "line"), each, strict=True)) for each in evidence],
        "usable_hidden": task.left_out is None,
        "prompt_adds": task.prompt_adds(),
        "unread": task.unread,
    }


def _lines(audits: list["TaskAudit"]) -> Iterator[str]:
    for task in (task for task in audits if task.flags):
        yield f"{task.id}  {_verdict(task)}".rstrip()
        for flag in task.flags:
            found = dict.fromkeys(
                _evidence(each) for each in task.findings if each.flag is flag and each.flagged
            )
            yield from (f"    {flag}: {text}" for text in list(found)[:_MOST_SHOWN])
            if len(found) > _MOST_SHOWN:
                yield f"    {flag}: and {len(found) - _MOST_SHOWN} more"
    unfair, usable = sum(task.unfair for task in audits), sum(task.left_out is None for task in audits)
    yield f"{unfair} of {len(audits)} tasks are unfair as stated; {usable} are usable with hidden tests."
    if counts := Counter(flag for task in audits for flag in task.flags):
        yield f"Flags: {', '.join(f'{flag} {count}' for flag, count in counts.most_common())}."
    if unread := [task.unread[0] for task in audits if task.unread]:
        yield f"{len(unread)} tasks edit code that is read without a grammar, such as {unread[0]}."


def _verdict(task: "TaskAudit") -> str:
    said = {
        "unfair as stated": task.unfair,
        "left out with hidden tests": task.left_out,
        "a hidden prompt adds what is missing": task.unfair and not task.left_out and task.prompt_adds(),
    }
    return "; ".join(words for words, holds in said.items() if holds)


def _evidence(finding: "Finding") -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{finding.evidence} ({place})" if place else finding.evidence
