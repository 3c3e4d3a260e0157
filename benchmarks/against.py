"""OTHER REPO: a cold mine's processor time, over that of the `assay` program OTHER from another checkout.

Both run at once, with one job and an empty cache each, so that a busy machine slows them alike.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import assay
from benchmarks.common import assay_command, mine_arguments, timed


def main() -> None:
    other = sys.argv.pop(1) if sys.argv[1:] and os.path.isfile(sys.argv[1]) else sys.exit(__doc__)
    repo, _, flags = mine_arguments(__doc__)

    def mine(program: tuple[object, ...]) -> tuple[float, dict[str, tuple[str, ...]]]:
        with tempfile.TemporaryDirectory() as folder:
            suite = Path(folder, "suite")
            spent = timed(*program, "mine", repo, "--out", suite, "--jobs=1", *flags, cache=Path(folder))
            return spent.processor_seconds, {
                task.id: task.fail_to_pass for task in assay.load_suite(suite).tasks
            }

    with ThreadPoolExecutor() as pool:
        (ours, our_tasks), (theirs, their_tasks) = pool.map(mine, (assay_command(), (other,)))
    print(f"this {ours:.0f} s, {len(our_tasks)} tasks; the other {theirs:.0f} s, {len(their_tasks)} tasks")
    print(
        "tasks that differ in their targets, or that one lacks:",
        *sorted(dict(our_tasks.items() ^ their_tasks.items())),
    )
    print(f"this / other  {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
