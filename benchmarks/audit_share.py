"""What the audit adds to a mine whose environments are built, with one job.

From the repository's root: python -m benchmarks.audit_share REPO --limit 40
Exits with 1 if it adds 5% or more. Compiling the grammars' queries counts.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import assay
from assay.audit import audit_new_task
from benchmarks.common import assay_command, mine_arguments, timed

MOST_ADDED = 0.05


def clocks() -> tuple[float, float]:
    """Seconds on the wall, and on the processor with those of finished child processes."""
    return time.monotonic(), sum(os.times()[:4])


def main() -> int:
    repo, options, flags = mine_arguments(__doc__)
    audits = []

    def timed_audit(*arguments):
        before = clocks()
        task = audit_new_task(*arguments)
        audits.append([end - start for start, end in zip(before, clocks(), strict=True)])
        return task

    with tempfile.TemporaryDirectory() as folder:
        timed(*assay_command("mine", repo, "--out", Path(folder, "first"), "--jobs=1", *flags))
        with mock.patch("assay.mining.examine.audit_new_task", timed_audit):
            before = clocks()
            assay.mine(repo, Path(folder, "timed"), **options, jobs=1)
            whole = [end - start for start, end in zip(before, clocks(), strict=True)]
    if not audits:
        sys.exit("The mine kept no task.")
    added = []
    for index, name in enumerate(("wall", "processor")):
        total, audit = whole[index], sum(each[index] for each in audits)
        added.append(audit / (total - audit))
        print(f"{name:>9}  mine {total:7.1f} s  {len(audits)} audits {audit:5.1f} s  added {added[-1]:.1%}")
    return int(added[0] >= MOST_ADDED)


if __name__ == "__main__":
    sys.exit(main())
