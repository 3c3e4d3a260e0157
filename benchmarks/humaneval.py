"""Scores one set of completions with HumanEval's official evaluator and with `assay score`.

It prints both times and every verdict that differs. The evaluator runs in one sandbox, on the interpreter
that the tasks use; Assay gives each completion its own.
"""

import argparse
import gzip
import io
import json
import random
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import assay
from assay import toolchains
from assay.cache import open_cache
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import TOOLCHAIN
from assay.environments import Environments
from assay.exchange.humaneval.harnesses import HARNESSES
from assay.records.sandbox import Limits
from assay.sandbox import OUT, WORK, Archive, Job, open_sandbox, pack, unpack
from assay.suite.runs import load_run
from benchmarks.common import assay_command, timed

DATA = "data/HumanEval.jsonl.gz"
SWAPS = [("==", "!="), (" < ", " <= "), (" > ", " < "), (" + ", " - "), ("True", "False"), ("max", "min")]
BROKEN = [
    "    return None\n",
    "    return (\n",
    "    import sys\n    sys.exit(0)\n",
    "    raise NotImplementedError\n",
    "    return undefined_name\n",
    "",
]
ENDLESS = "    while True:\n        pass\n"


def samples(problems: list[dict[str, str]], endless: int) -> list[dict[str, str]]:
    """Two for each problem: the reference, as a body or a whole function; a changed reference; or a wreck."""
    chance, rows = random.Random(0), []
    for problem in problems * 2:
        reference = problem["canonical_solution"]
        # A change to a loop's condition could make it endless, and `endless` alone decides how many are.
        swaps = [swap for swap in SWAPS if swap[0] in reference and not re.search(r"\bwhile\b", reference)]
        choices = [reference, problem["prompt"] + reference, chance.choice(BROKEN)]
        choices += [reference.replace(*chance.choice(swaps), 1)] * 2 if swaps else []
        rows.append({"task_id": problem["task_id"], "completion": chance.choice(choices)})
    for row in chance.sample(rows, endless):
        row["completion"] = ENDLESS
    return rows


def official(folder: Path, file: Path, options: argparse.Namespace) -> tuple[float, list[bool]]:
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("human_eval/*.py")}
    files |= {DATA: (folder / DATA).read_bytes(), "samples.jsonl": file.read_bytes()}
    call = f"evaluate('samples.jsonl', [1], {options.jobs}, {options.timeout})"
    command = (
        f'python -c "from human_eval.evaluation import evaluate_functional_correctness as evaluate; {call}"'
        f" && cp samples.jsonl_results.jsonl {OUT}/results"
    )
    limits = Limits(
        seconds=3600, memory_mb=8192, cpus=options.jobs, processes=1024, disk_mb=512, output_mb=64
    )
    with open_cache() as cache, open_sandbox(cache, options.sandbox) as sandbox:
        packages = toolchains.solve(cache, [*HARNESSES["python"].specs, "tqdm"])
        finish = ECOSYSTEMS["python"].finish_toolchain()
        layer = Environments(cache, sandbox).toolchain_layer(packages, TOOLCHAIN, finish)
        job = Job(
            command, limits, path=(f"{TOOLCHAIN}/bin",), inputs=(Archive(WORK, pack(files)),), layers=(layer,)
        )
        output = io.BytesIO()
        finished = sandbox.run(job, output)
    if not finished.succeeded:
        sys.exit(finished.log)
    results = unpack(output.getvalue())["results"].splitlines()
    return finished.seconds, [json.loads(line)["passed"] for line in results]


def ours(suite: Path, file: Path, out: Path, options: argparse.Namespace) -> tuple[float, list[bool | None]]:
    """The whole command is timed, from the interpreter's start to the printed report."""
    command = ["score", suite, "--predictions", file, "--out", out, "--jobs", options.jobs]
    seconds = timed(*assay_command(*command, "--sandbox", options.sandbox)).seconds
    solved = {(each.task, each.trial): each.solved for each in load_run(out).trials if each.tool == "samples"}
    seen, verdicts = defaultdict[str, int](int), []
    for row in map(json.loads, file.read_text().splitlines()):
        task = row["task_id"].replace("/", "-")
        seen[task] += 1
        verdicts.append(solved[task, seen[task]])
    return seconds, verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("evaluator", type=Path, help="a checkout of openai/human-eval")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=3)
    parser.add_argument("--endless", type=int, default=0, help="loops, which cost both sides the same wait")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sandbox", default="bwrap")
    options = parser.parse_args()
    with gzip.open(options.evaluator / DATA) as lines:
        rows = samples([json.loads(line) for line in lines], options.endless)
    with tempfile.TemporaryDirectory() as name:
        suite, file = Path(name, "suite"), Path(name, "samples.jsonl")
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        assay.import_benchmark(
            "humaneval", options.evaluator, suite, timeout=options.timeout, sandbox=options.sandbox
        )
        assay.validate(suite, tasks=["HumanEval/0"], sandbox=options.sandbox)  # builds the environment
        for number in range(options.rounds):
            their_seconds, expected = official(options.evaluator, file, options)
            seconds, verdicts = ours(suite, file, Path(name, f"run-{number}"), options)
            differing = [
                row for row, *both in zip(rows, expected, verdicts, strict=True) if len(set(both)) > 1
            ]
            print(
                f"{len(rows)} completions, {sum(expected)} right, {len(differing)} verdicts differ; "
                f"official {their_seconds:.1f} s, Assay {seconds:.1f} s, ratio {seconds / their_seconds:.2f}",
                *differing,
                sep="\n",
                flush=True,
            )


if __name__ == "__main__":
    main()
