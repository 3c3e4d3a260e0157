"""Live counts and time left on standard error: a bar on a terminal, a line for each job elsewhere."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from assay.progress import Progress

if TYPE_CHECKING:
    import rich.progress


class _Display(Progress):
    def __init__(self, bar: "rich.progress.Progress | None") -> None:
        self._bar = bar
        self._counts: Counter[str] = Counter()
        self._total: int | None = None
        self._started = time.monotonic()
        self._spend = ""

    def spent(self, dollars: float) -> None:
        self._spend = f", ${dollars:,.2f} spent" if dollars else ""

    def note(self, message: str) -> None:
        click.echo(message, file=sys.stderr)  # which a live bar has redirected, to print above itself

    def stage(self, description: str, total: int | None = None) -> None:
        self._counts, self._total, self._started = Counter(), total, time.monotonic()
        if self._bar:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(description, total=total, status="" if total is None else f"0/{total}")
        elif total is not None:
            click.echo(f"{description}: {total}", err=True)

    def advance(self, outcome: str, subject: str) -> None:
        self._counts[outcome] += 1
        done, total = self._counts.total(), self._total or 0
        left = timedelta(seconds=round((time.monotonic() - self._started) / done * max(total - done, 0)))
        counts = ", ".join(f"{name} {number}" for name, number in self._counts.most_common()) + self._spend
        if self._bar:
            self._bar.update(
                self._bar.task_ids[0], completed=done, status=f"{done}/{total}  {counts}  {left} left"
            )
        else:
            click.echo(f"[{done}/{total}] {subject} ({counts}; {left} left)", err=True)


@contextmanager
def show_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Display(None)
        return
    from rich import console, progress

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=16),
        progress.TextColumn("{task.fields[status]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    ) as bar:
        yield _Display(bar)
