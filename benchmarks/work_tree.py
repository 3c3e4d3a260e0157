"""Preparing a work tree for one more test run, against writing the whole tree again.

Usage: python -m benchmarks.work_tree SANDBOX [REPO]. Without a repository, one of 50,000 files is generated.
"""

import io
import statistics
import sys
import tempfile
import time
from pathlib import Path

from assay.cache import open_cache
from assay.config.environment import LimitSettings
from assay.gate.work_trees import Staged, WorkTrees
from assay.history import open_repository
from assay.sandbox import WORK, Archive, Job, open_sandbox
from fixtures.history import History

FILES = 50_000
COMMITS = 6


def generate(folder: Path) -> Path:
    history = History(folder)
    history.commit("All", {f"src/{n // 100}/{n}.py": f"VALUE = {n}\n" * 80 for n in range(FILES)})
    for number in range(COMMITS):
        history.commit("Change", {f"src/0/{number}.py": "CHANGED = True\n"})
    return folder


def main(kind: str, repo: str) -> None:
    with (
        open_cache() as cache,
        open_repository(repo, cache) as repository,
        open_sandbox(cache, kind) as sandbox,
    ):
        store = repository.store
        trees = [store.tree_of(repository.resolve(f"HEAD~{back}")) for back in range(COMMITS)]

        def run(stage, tree: str) -> tuple[float, int]:
            started, staged = time.monotonic(), stage(tree)
            job = Job(staged.script, LimitSettings().resolve(None), inputs=staged.inputs, base=staged.base)
            assert sandbox.run(job, io.BytesIO()).succeeded
            return time.monotonic() - started, sum(len(archive.content) for archive in staged.inputs)

        work_trees = WorkTrees(cache, sandbox, store)
        (first, _), *later = [run(work_trees.stage, tree) for tree in trees]
        whole, size = run(lambda tree: Staged(None, (Archive(WORK, store.archive(tree)),), ""), trees[0])
    each, sent = (statistics.median(column) for column in zip(*later, strict=True))
    print(f"first run {first:.1f} s; each later run {each:.2f} s and {sent / 1e3:,.0f} kB")
    print(f"later run / whole tree  {each / whole:.2f} in time ({whole:.1f} s), {sent / size:.5f} in bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else str(generate(Path(scratch, "repository"))))
