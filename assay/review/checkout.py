"""A folder and a prompt for a tool that a person drives. Neither says where the fix or the suite is."""

import io
import os
import tarfile
import tempfile
import uuid
from pathlib import Path

from assay.cache import Cache
from assay.errors import InputError
from assay.history import ObjectStore
from assay.records.base import digest, write_atomically
from assay.records.bounded import check_size
from assay.records.comparison import WITHHOLDING
from assay.records.review import Checkout
from assay.records.run import Visibility
from assay.records.task import Task
from assay.suite import Suite, load_suite
from assay.suite.prompts import stored_prompt
from assay.suite.runs import Run
from assay.trials.prompt import prompts_for, start_tree
from assay.trials.request import MINED_PROTOCOL
from assay.trials.tool_sandbox import git_folder

PROMPT_FILE = "ASSAY_PROMPT.md"
RECORD_FILE = ".assay-checkout.json"
_RECEIPTS = "checkouts"
START_AGAIN = "Check the task out again with `--run`, and have the tool work there."


def check_out(
    suite: Suite, task: Task, tests: Visibility | None, run: Run | None, out: Path, cache: Cache
) -> Visibility:
    """Gives the kind of tests, which by default is the run's or the suite's."""
    _check_place(suite, out)
    usual = suite.manifest.benchmark.protocol if suite.manifest.benchmark else MINED_PROTOCOL
    tests = tests or (run.manifest.for_task(task.id).tests if run else usual.tests)
    prompt = prompt_in(run, suite, task, tests, cache)
    record = Checkout(id=uuid.uuid4().hex, task=_task_key(suite, task), tests=tests, prompt=digest(prompt))
    with suite.objects(cache) as store:
        out.mkdir(parents=True, exist_ok=True)
        write_repository(store, start_tree(task, tests), out.resolve())
    cache.entry(_RECEIPTS, record.id, lambda new: (new / "suite").write_bytes(bytes(suite.folder.resolve())))
    for name, text in ((PROMPT_FILE, prompt), (RECORD_FILE, record.to_json())):
        with (out / name).open("xb") as file:  # and never through a link that the tree has by that name
            file.write(text.encode(errors="replace"))
    return tests


def prompt_in(run: Run | None, suite: Suite, task: Task, tests: Visibility, cache: Cache) -> str:
    """What that run's other tools are told. Raises InputError where they get no such task."""
    if run:
        _check_held(run, task, tests)
    prompts = prompts_for(suite, [task], tests, cache)
    if reason := prompts.left_out.get(task.id):
        raise InputError(
            f"{task.id} is left out of runs with {tests} tests: {WITHHOLDING[reason]}.",
            "`assay tasks include` takes it in.",
        )
    stored = run and tests == "hidden" and stored_prompt(run.folder, run.manifest, task.id)
    return stored or prompts.texts[task.id]


def _check_held(run: Run, task: Task, tests: Visibility) -> None:
    manifest = run.manifest.for_task(task.id)
    if reason := manifest.left_out.get(task.id):
        raise InputError(f"{run.folder} gives {task.id} to no tool: {WITHHOLDING.get(reason, reason)}.")
    if all(each.id != task.id for each in manifest.tasks):
        raise InputError(f"{run.folder} does not hold the task {task.id}.", "`assay run` can add it.")
    if manifest.tests != tests:
        raise InputError(
            f"{run.folder} has {manifest.tests} tests, and the checkout {tests} ones.", START_AGAIN
        )


def open_checkout(folder: Path, suite_folder: Path | None, cache: Cache) -> tuple[Checkout, Suite, Task]:
    """A tool may have edited the record, so it names no path, and is believed only where its hashes hold."""
    path = folder / RECORD_FILE
    if path.is_symlink() or not path.is_file():
        raise InputError(
            f"{folder} is not a checkout: it has no {RECORD_FILE}.",
            "If that was deleted, check the task out again, and copy the tool's changes there.",
        )
    check_size(path.stat().st_size, str(path), largest_mb=1)
    record = Checkout.load(path)
    if suite_folder is None:
        if not (receipt := cache.find(_RECEIPTS, record.id)):
            raise InputError(f"This cache does not know the suite of {folder}.", "Name it with `--suite`.")
        suite_folder = Path(os.fsdecode((receipt / "suite").read_bytes()))
        if not suite_folder.exists():
            raise InputError(f"The suite of {folder} is no longer at {suite_folder}.", "Give `--suite`.")
    suite = load_suite(suite_folder)
    if not (task := next((each for each in suite.tasks if _task_key(suite, each) == record.task), None)):
        raise InputError(
            f"{folder} holds no task of {suite.folder}, or its task has been reworded or changed since.",
            START_AGAIN,
        )
    return record, suite, task


def _task_key(suite: Suite, task: Task) -> str:
    """Not its id, which is the start of the fix's commit."""
    return digest(task.id, suite.identity(task))


def _check_place(suite: Suite, out: Path) -> None:
    if os.path.lexists(out) and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} is in the way.", "Give `--out` a new or empty folder.")
    for holder in (suite.folder.resolve(), Path(suite.manifest.source.location)):
        if holder.is_absolute() and out.resolve().is_relative_to(holder):
            raise InputError(
                f"{out} is inside {holder}, where a tool would find the fix by looking up.",
                "Give `--out` a folder outside it.",
            )


def write_repository(store: ObjectStore, tree: str, out: Path) -> None:
    """The files, and a sandbox's `.git` of one commit. git itself refuses a path that leads out."""
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        variables = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(out)}
        store.git.run("read-tree", tree, variables=variables)
        store.git.run("checkout-index", "--all", variables=variables)
    with tarfile.open(fileobj=io.BytesIO(git_folder(store, tree)())) as archive:
        files = {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
    files["info/exclude"] = f"/{PROMPT_FILE}\n/{RECORD_FILE}\n".encode()
    for name, content in files.items():
        write_atomically(out / ".git" / name, content)
