"""What the mining benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple


class Timed(NamedTuple):
    seconds: float
    peak_mb: float
    processor_seconds: float  # with its children's


def timed(*command: object, cache: Path | None = None) -> Timed:
    variables = {**os.environ, **({"ASSAY_CACHE_DIR": str(cache)} if cache else {})}
    started = time.monotonic()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=variables)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Timed(time.monotonic() - started, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def assay_command(*arguments: object) -> tuple[object, ...]:
    return (sys.executable, "-m", "assay", *arguments)


def mine_arguments(description: str | None) -> tuple[str, dict[str, Any], list[str]]:
    """The repository, then the chosen options as keywords for the API and as flags for the command."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("repo")
    parser.add_argument("--rev", default="HEAD")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--walk", default="changes")
    parser.add_argument("--sandbox", default="bwrap")
    options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    return options.pop("repo"), options, [f"--{name}={value}" for name, value in options.items()]
