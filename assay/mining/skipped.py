"""The size and place of the changes that a mine skips, so that a report can say how its tasks differ."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from assay.ecosystems.file_kinds import is_inert
from assay.history import MissingObjectError
from assay.history.git import Git, decode
from assay.mining.split import main_directory
from assay.records.suite import Examined, Yield
from assay.records.task import Size
from assay.records.verdict import Reason

MOST_MEASURED = 1000  # each takes a diff, where the walk reads only paths
_NUMSTAT = re.compile(r"\n?(\d+|-)\t(\d+|-)\t(.*)", re.DOTALL)


def measure_skipped(report: Yield, earlier: Yield | None, git: Git, is_test: Callable[[str], bool]) -> Yield:
    """Those with the lowest hashes are a fair sample, and the same one in every mine."""
    skipped = {row.commit: row for row in report.commits if row.is_ordinary_skip}
    sample = heapq.nsmallest(MOST_MEASURED, skipped)
    known = {
        row.commit: {"size": row.size, "directory": row.directory}
        for row in (earlier.commits if earlier else ())
        if row.size and row.commit in skipped and row.reason is skipped[row.commit].reason
    }
    with suppress(MissingObjectError):  # a partial clone cannot say
        for commit, lines in list(_changed_lines(git, [each for each in sample if each not in known])):
            has_code = skipped[commit].reason is not Reason.NO_SOURCE_CHANGES
            code = {
                path: n for path, n in lines.items() if has_code and not (is_test(path) or is_inert(path))
            }
            size = Size(files=len(code), lines=sum(code.values()))
            known[commit] = {"size": size, "directory": main_directory(code or lines)}
    chosen = known.keys() & sample

    def measured(row: Examined) -> Examined:
        return row.model_copy(update=known[row.commit]) if row.commit in chosen else row

    return report.model_copy(update={"commits": tuple(map(measured, report.commits))})


def _changed_lines(git: Git, commits: Sequence[str]) -> Iterator[tuple[str, dict[str, int]]]:
    """By path, against the first parent. A binary or very large file changes no lines."""
    if not commits:
        return
    options = (
        "--no-walk --ignore-missing --stdin -z --format=%H --numstat --no-renames --diff-merges=first-parent"
    )
    commit, lines = "", dict[str, int]()
    request = "".join(f"{each}\n" for each in commits).encode()
    for record in git.records("-c", "core.bigFileThreshold=4m", "log", *options.split(), stdin=request):
        if counted := _NUMSTAT.fullmatch(decode(record)):
            added, removed, path = counted.groups()
            lines[path] = 0 if added == "-" else int(added) + int(removed)
            continue
        if commit:
            yield commit, lines
        commit, lines = decode(record).strip(), {}
    if commit:
        yield commit, lines
