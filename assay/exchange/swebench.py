"""SWE-bench's two formats: a suite as instances, and a run as predictions."""

import base64
import gzip
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from assay.cache import Cache
from assay.errors import InputError
from assay.exchange.destinations import write_file
from assay.exchange.harbor.inside.container import PRIVATE
from assay.exchange.harbor.verifier import PYTHON, verifier
from assay.exchange.selection import exported_prompts
from assay.gate import lay_tests
from assay.history import ObjectStore
from assay.history.git import decode
from assay.progress import Progress
from assay.records.benchmark import Visibility
from assay.records.run import ToolInfo, Trial, TrialOutcome
from assay.records.task import Task
from assay.sandbox import pack
from assay.suite import Suite
from assay.suite.runs import Run, trial_file

Row = dict[str, str]

# Of SWE-bench's log parsers, Go's takes any line whole. It is shown only the verifier's own findings.
_EVAL_SCRIPT = f"""\
#!/bin/bash
set -uxo pipefail
set +x
mkdir {PRIVATE}/tests && base64 -d <<'END' | tar -xz -C {PRIVATE}/tests
{{tests}}END
sh {PRIVATE}/tests/test.sh 2>&1 | sed 's/>>>>>/> >>>>/g; s/^/| /'
echo '>>>>> Start Test Output'
{PYTHON} -X utf8 - /logs/verifier/passed.json <<'END'
import json, sys
names = {{names}}
for test, passed in json.load(open(sys.argv[1])).items():
    print("---", "PASS:" if passed else "FAIL:", names.get(test, test), "(graded)")
END
echo '>>>>> End Test Output'
"""
# Such a trial fails whatever it had written by then.
_CUT_SHORT = (TrialOutcome.TIMED_OUT, TrialOutcome.OVER_BUDGET)


def instances(
    suite: Suite, ids: Sequence[str], tests: Visibility, cache: Cache, progress: Progress
) -> Iterator[Row]:
    prompts = exported_prompts(suite, ids, tests, cache, progress)
    with suite.objects(cache) as store:
        for name, prompt in prompts.items():
            yield _instance(suite, suite.task(name), prompt, store, cache)


def _instance(suite: Suite, task: Task, prompt: str, store: ObjectStore, cache: Cache) -> Row:
    # SWE-bench applies the fix first and the tests second, which matters where one file holds both.
    fixed = lay_tests(store, task.protected, task.base_tree, task.solution_tree)
    tests = verifier(cache, store, task, suite.lock(task))
    packed = gzip.compress(pack(tests.files), mtime=0)
    return {
        "instance_id": task.id,
        "repo": suite.manifest.source.name,
        "base_commit": task.base_commit,
        "problem_statement": prompt,
        "hints_text": "",
        "created_at": task.date,
        "patch": _text_patch(store, task.base_tree, fixed),
        "test_patch": _text_patch(store, fixed, task.solution_tree),
        "FAIL_TO_PASS": json.dumps([one_line_id(test) for test in task.fail_to_pass]),
        "PASS_TO_PASS": json.dumps([one_line_id(test) for test in task.pass_to_pass]),
        "version": task.environment,
        "environment_setup_commit": task.commit,
        "image": f"assay-task:{task.id}",
        "eval_script": eval_script(packed, (*task.fail_to_pass, *task.pass_to_pass)),
        "log_parser": "parse_log_gotest",
        "eval_type": "pass_and_fail",
        "checks": json.dumps(tests.checks),
        "repair": task.repair.label if task.repair else "",
    }


def eval_script(packed_verifier: bytes, graded: Sequence[str]) -> str:
    names = {test: name for test in graded if (name := one_line_id(test)) != test}
    return _EVAL_SCRIPT.format(tests=base64.encodebytes(packed_verifier).decode(), names=ascii(names))


def one_line_id(test: str) -> str:
    """SWE-bench reads a log by lines, between its own marks. An id that would not survive goes as JSON."""
    if test.isprintable() and ">>>>>" not in test and not test.startswith('"'):
        return test
    return json.dumps(test).replace(">>>>>", r"\u003e" * 5)


def _text_patch(store: ObjectStore, old: str, new: str) -> str:
    """JSON holds only Unicode, so a file in another encoding goes as a binary patch."""
    patch = store.patch(old, new)
    if _is_text(patch):
        return patch.decode()
    options = ("-r", "-p", "--binary", "--full-index", "--no-renames")
    attributes = store.folder / "all-binary"
    attributes.write_text("* -diff\n")
    binary = store.git.run("-c", f"core.attributesFile={attributes}", "diff-tree", *options, old, new)
    by_file = (re.split(rb"(?m)^(?=diff --git )", each) for each in (patch, binary))
    return b"".join(text if _is_text(text) else other for text, other in zip(*by_file, strict=True)).decode()


def _is_text(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def predictions(
    run: Run, prefixes: Sequence[str], tools: Sequence[str], number: int | None, progress: Progress
) -> list[Row]:
    """Of every tool but the controls, unless some are named. A task's lines are in trial order."""
    manifest = run.manifest
    known = [tool.name for tool in manifest.tools]
    if unknown := [name for name in tools if name not in known]:
        raise InputError(f"The run has no tool {unknown[0]!r}.", f"It has: {', '.join(known)}.")
    if number and number > manifest.n:
        raise InputError(f"The run has no trial {number}: its n is {manifest.n}.")
    ids = [task.id for task in manifest.tasks if not prefixes or task.id.startswith(tuple(prefixes))]
    if absent := [prefix for prefix in prefixes if not any(task.startswith(prefix) for task in ids)]:
        raise InputError(f"{absent[0]!r} names no task in {run.folder}.")
    scored = {(each.tool, each.task, each.trial): each for each in run.trials if each.solved is not None}
    rows = []
    for tool in manifest.tools:
        if tool.name in tools or (not tools and tool.role != "control"):
            by_task = [
                [scored.get((tool.name, task, each)) for each in _numbers(run, tool, task, number)]
                for task in ids
            ]
            # An empty patch in a missing trial's place would charge our fault to the tool.
            whole = [trials for trials in by_task if all(trials)]
            if lacking := len(ids) - len(whole):
                progress.note(
                    f"{tool.name}: left out {lacking} of {len(ids)} tasks, which lack a scored trial."
                )
            rows += [_prediction(run, trial) for trials in whole for trial in trials if trial]
    if len({row["instance_id"] for row in rows}) < len(rows):
        progress.note("SWE-bench's harness reads one prediction for each task: see --tool and --trial.")
    return rows


def _numbers(run: Run, tool: ToolInfo, task: str, only: int | None) -> Sequence[int]:
    return [only] if only else range(1, run.manifest.trials_of(tool, task) + 1)


def _prediction(run: Run, trial: Trial) -> Row:
    patch = ""
    if trial.diff and trial.outcome not in _CUT_SHORT:
        if not (path := trial_file(run.folder, trial.diff)):
            raise InputError(f"The run lacks {trial.diff}.")
        patch = decode(path.read_bytes())
    return {"instance_id": trial.task, "model_name_or_path": trial.tool, "model_patch": patch}


def write_rows(rows: Iterable[Row], out: Path, cache: Cache, force: bool) -> int:
    """As JSON lines, or as a list if the name ends in .json, as SWE-bench expects. Gives their count."""
    lines = [json.dumps(row) for row in rows]
    if not lines:
        raise InputError("There is nothing to export.", "A run's controls are exported only with `--tool`.")
    text = "[\n" + ",\n".join(lines) + "\n]" if out.suffix == ".json" else "\n".join(lines)
    write_file(out, f"{text}\n".encode(), cache, force)
    return len(lines)
