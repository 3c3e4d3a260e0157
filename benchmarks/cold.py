"""A cold `mine` with defaults, against one that is serial and builds a fresh environment for each candidate.

Both start from an empty cache. The baseline keeps its toolchains and downloads between candidates.
Also gives the disk used, and the cost of mining again with nothing new.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import assay
from assay.cache import disk_usage, open_cache, remove_tree
from assay.environments import Environments
from assay.mining import jobs
from assay.sandbox import open_sandbox
from benchmarks.common import assay_command, mine_arguments, timed

SHARED_BETWEEN_CANDIDATES = ("environments", "resolutions", "installs", "files", "downloads/bwrap/byte-code")


def baseline(repo: str, folder: Path, options: dict) -> tuple[float, int]:
    examine = jobs.examine_commit

    def afresh(*arguments):
        for kind in SHARED_BETWEEN_CANDIDATES:
            for found in folder.glob(f"cache/*/{kind}"):
                remove_tree(found)
        return examine(*arguments)

    started = time.monotonic()
    with (
        mock.patch.object(jobs, "examine_commit", afresh),
        mock.patch.dict(os.environ, ASSAY_CACHE_DIR=f"{folder}/cache"),
    ):
        kept = assay.mine(repo, folder / "suite", **options, jobs=1).kept
    return time.monotonic() - started, kept


def self_contained_size(suite_folder: Path, cache_folder: Path) -> int:
    """Of a toolchain and an environment for every task."""
    suite = assay.load_suite(suite_folder)
    with (
        open_cache(cache_folder) as cache,
        open_sandbox(cache, suite.manifest.settings.sandbox.kind) as sandbox,
    ):
        built = [Environments(cache, sandbox).build(suite.lock(task)) for task in suite.tasks]
    sizes = {layer: disk_usage(layer.source) for layer in {layer for one in built for layer in one.layers}}
    return sum(sizes[layer] for one in built for layer in one.layers)


def main() -> None:
    repo, options, flags = mine_arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        cache, suite = Path(name, "cache"), Path(name, "suite")
        command = assay_command("mine", repo, "--out", suite, *flags)
        cold, again = timed(*command, cache=cache).seconds, timed(*command, cache=cache).seconds
        print(f"cold {cold:.0f} s, {len(assay.load_suite(suite).tasks)} tasks; again {again:.1f} s")
        print(f"again / cold           {again / cold:.2%}")
        used, separate = disk_usage(cache, suite), self_contained_size(suite, cache)
        print(
            f"disk / self-contained  {used / separate:.2f}  ({used / 1e9:.2f} GB, {separate / 1e9:.2f} GB)",
            flush=True,
        )
        slow, kept = baseline(repo, Path(name, "baseline"), options)
    print(f"baseline / cold        {slow / cold:.2f}  ({slow:.0f} s, {kept} tasks)")


if __name__ == "__main__":
    main()
