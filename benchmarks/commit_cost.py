"""The processor time of a lost commit over a kept one's, and the peak memory of Assay's own process.

It mines with one job, in bubblewrap. Set ASSAY_CACHE_DIR to an empty folder for a cold mine. In place of a
repository, `eras` generates a Python history in which one cause after another fails three commits in a row.
Its tests take no time, so nothing hides what a lost commit costs.
"""

import os
import resource
import statistics
import sys
import tempfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from unittest import mock

import assay
from assay.mining import jobs
from benchmarks.common import mine_arguments
from fixtures.abacus import manifest
from fixtures.history import History

COMMITS_IN_ERA = 3
SOUND = {"pyproject.toml": manifest(), "tests/conftest.py": ""}
NEEDS_INSTALL = "import importlib.metadata as installed; installed.version('abacus')"
# What each era changes, and the test that each of its commits adds.
ERAS = {
    "sound": ({}, "assert VALUE == 1"),
    "refactorings": ({}, "assert VALUE >= 0"),
    "mistakes": ({}, "assert VALUE == 2"),
    "a requirement is gone": ({"pyproject.toml": manifest('"six>=99"')}, "import six"),
    "the project does not install": ({"pyproject.toml": manifest(module="elsewhere")}, NEEDS_INSTALL),
    "no test loads": ({"tests/conftest.py": "raise RuntimeError('no licence')\n"}, "assert VALUE == 1"),
    "a program is missing": ({}, "__import__('subprocess').run(['no-such-program'])"),
}


def generate(folder: Path) -> None:
    history = History(folder, "2023-03-04")
    history.commit(
        "Start", {**SOUND, "src/abacus/__init__.py": "", "tests/test_a.py": "def test_a(): pass\n"}
    )
    for month, (era, (files, test)) in enumerate(ERAS.items(), 4):
        history.clock = datetime.fromisoformat(f"2023-{month:02}-04T09:00:00Z")
        history.commit("Begin an era", {**SOUND, **files})
        for number in range(COMMITS_IN_ERA):
            name = f"m{month}_{number}"
            history.commit("Prepare", {f"src/abacus/{name}.py": "VALUE = 0\n"})
            tests = f"from abacus.{name} import VALUE\n\ndef test_value():\n    {test}\n"
            history.commit(era, {f"src/abacus/{name}.py": "VALUE = 1\n", f"tests/test_{name}.py": tests})


def processor_seconds() -> float:
    return sum(os.times()[:4])  # with those of ended children


def main() -> None:
    repo, options, _ = mine_arguments(__doc__)
    seconds: dict[str, float] = {}
    examine = jobs.examine_commit

    def timing(context, candidate):
        before = processor_seconds()
        result = examine(context, candidate)
        seconds[candidate.change.commit] = processor_seconds() - before
        print(f"{seconds[candidate.change.commit]:6.1f} s  {result.reason or 'kept'}", file=sys.stderr)
        return result

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(jobs, "examine_commit", timing):
        if repo == "eras":
            generate(repo := Path(folder, "repository"))
        report = assay.mine(repo, Path(folder, "suite"), **options, jobs=1)

    by_reason = defaultdict(list)
    for row in report.commits:
        if row.commit in seconds:
            by_reason["kept" if row.reason in (None, "duplicate") else row.reason].append(seconds[row.commit])
    for reason, each in by_reason.items():
        mean, median = statistics.mean(each), statistics.median(each)
        print(f"{reason:20} {len(each):4} commits, mean {mean:6.1f} s, median {median:6.1f} s")
    kept, lost = by_reason.pop("kept", []), [each for group in by_reason.values() for each in group]
    if kept and lost:
        print(f"lost / kept  {statistics.mean(lost) / statistics.mean(kept):.2f}")
    print(f"Assay's own peak memory  {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
