"""`mine --dry-run` against `git log --raw`: on the repository given, else on generated histories."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import assay_command, timed

SIZES = (10_000, 100_000)
RUNS = 2


def generate(folder: Path, commits: int) -> None:
    """A thousand files. A commit changes one to three, and every tenth merges a one-commit branch."""
    chance, stream = random.Random(0), []
    paths = [
        f"{top}/part{n // 25}/{name}{n}.py"
        for n in range(500)
        for top, name in (("src", "m"), ("tests", "test_"))
    ]
    for number in range(1, commits + 1):
        if number % 10:
            changed = chance.sample(paths, chance.randint(1, 3)) if number > 1 else paths
            files = "".join(f"M 100644 inline {path}\ndata 7\n{number:06}\n\n" for path in changed)
            links = f"from :{number - 1}\n" if number > 1 else ""
        else:
            links = f"from :{number - 2}\nmerge :{number - 1}\n"
        who = f"committer Benchmark <benchmark@example.invalid> {1_300_000_000 + number * 3600} +0000"
        stream.append(
            f"commit refs/heads/main\nmark :{number}\n{who}\ndata 13\nChange {number:06}\n{links}{files}\n"
        )
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
    subprocess.run(
        ["git", "-C", folder, "fast-import", "--quiet"], input="".join(stream).encode(), check=True
    )


def measure(name: object, repo: object) -> float:
    git = min(timed("git", "-C", repo, "log", "--raw") for _ in range(RUNS))
    ours = min(timed(*assay_command("mine", repo, "--dry-run")) for _ in range(RUNS))
    print(f"{name}: dry run / git log --raw {ours.seconds / git.seconds:.2f}", end="  ")
    print(f"({ours.seconds:.2f} s, {git.seconds:.2f} s), {ours.peak_mb:.0f} MB")
    return ours.seconds


def main() -> None:
    if len(sys.argv) > 1:
        measure(sys.argv[1], sys.argv[1])
        return
    seconds = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), size)
            seconds.append(measure(f"{size:,} commits", folder))
    print(f"{SIZES[1] // SIZES[0]} times the commits take {seconds[1] / seconds[0]:.1f} times as long")


if __name__ == "__main__":
    main()
