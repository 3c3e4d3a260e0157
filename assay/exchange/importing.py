"""Turning a public benchmark's problems into an ordinary suite."""

import importlib
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from assay.cache import Cache, open_cache
from assay.config import FILE_NAME, ConfigFile
from assay.config.environment import MiningConfig
from assay.ecosystems.paths import literal
from assay.errors import InputError
from assay.exchange.problems import ImportRequest, Problem, ProblemSet, write_trees
from assay.exchange.references import ReferenceResult, run_reference
from assay.history import ObjectStore
from assay.history.source import CREDENTIALS
from assay.progress import Progress
from assay.records.base import digest
from assay.records.benchmark import Listing
from assay.records.sandbox import Limits, SandboxKind
from assay.records.suite import Manifest, MineSettings, Selection, Source
from assay.records.task import Protected, Size, Task
from assay.sandbox import open_sandbox
from assay.suite import Suite, load_suite
from assay.suite.tasks import TaskFiles, content_hash
from assay.suite.writing import claim
from assay.workers import open_pool, retrying
from assay.workers.context import WorkerContext

BENCHMARKS = ("humaneval", "polyglot")  # `assay.exchange.NAME` has a function `read_NAME`
ROWS = "swebench"  # its problems are commits, which go through the gate

Reader = Callable[[ImportRequest, WorkerContext], ProblemSet]


def import_benchmark(
    benchmark: str,
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] = "suite",
    *,
    languages: Sequence[str] = (),
    limit: int | None = None,
    sandbox: str = "auto",
    jobs: int | None = None,
    timeout: float | None = None,
    config: str | os.PathLike[str] | None = None,
    force: bool = False,
    repos: str | os.PathLike[str] | None = None,
    tasks: Sequence[str] = (),
    retry: bool = False,
    scheduler: str | None = None,
) -> Suite:
    """Make a suite of a public benchmark's problems, as `assay import` does."""
    request = ImportRequest(
        source=os.fspath(source),
        out=Path(out),
        languages=languages,
        limit=limit,
        sandbox=sandbox,
        jobs=jobs,
        timeout=timeout,
        config=Path(config) if config else None,
        force=force,
        repos=Path(repos) if repos else None,
        tasks=tasks,
        retry=retry,
        scheduler=scheduler,
    )
    with open_cache() as cache:
        return import_suite(benchmark, request, cache, Progress())


def import_suite(benchmark: str, request: ImportRequest, cache: Cache, progress: Progress) -> Suite:
    if benchmark == ROWS:
        from assay.exchange.instances.importing import import_rows  # slow to import, as it brings the miner

        return import_rows(request, cache, progress)
    read = _reader(benchmark)
    if request.repos or request.tasks or request.retry:
        raise InputError(f"`--repos`, `--task` and `--retry` are for {ROWS}, not {benchmark}.")
    if request.scheduler:
        progress.note("This import runs on this machine, so --scheduler changes nothing.")
    progress.stage("Starting the sandbox")
    with (
        claim(request.out, request.force) as writer,
        # Runs follow the suite's choice, and a container takes longer to start than most of these tests do.
        open_sandbox(cache, request.sandbox, prefer="bwrap") as sandbox,
        cache.temporary() as scratch,
        closing(ObjectStore(scratch)) as store,
    ):
        if (earlier := writer.earlier()) and not earlier.benchmark:
            raise InputError(f"{request.out} holds a mined suite.", "Choose another `--out`.")
        if earlier and earlier.rows:
            raise InputError(
                f"{request.out} holds rows that went through the gate.", "Choose another `--out`."
            )
        writer.check_edits()
        context = WorkerContext(cache, sandbox, store)
        progress.stage("Reading the problems")
        found = read(request, context)
        limits, problems = _limits(request, found), _by_id(found.problems)
        drafts = {
            name: _draft(name, problem, trees, found.published, limits, sandbox.info.kind)
            for (name, problem), trees in zip(
                problems.items(), write_trees(store, found.problems), strict=True
            )
        }
        results = _reference_results(context, drafts, problems, request.jobs, progress)
        progress.stage("Writing the suite")
        files = {name: _files(store, task, problems[name]) for name, task in drafts.items()}
        manifest = Manifest(
            source=_source(request.source, found, drafts),
            settings=MineSettings(
                selection=Selection(limit=request.limit),
                regression="full",
                limits=limits,
                sandbox=sandbox.info,
                overrides="",
            ),
            benchmark=found.benchmark,
            problems={name: _listing(problem, results[name]) for name, problem in problems.items()},
        )
        writer.begin(manifest)
        for lock in {problem.lock.key: problem.lock for problem in found.problems}.values():
            writer.save_lock(lock, None)
        kept = [_finished(task, results[name], files[name]) for name, task in drafts.items()]
        if dropped := writer.published.keys() - drafts.keys():
            progress.note(f"Taking out the {len(dropped)} tasks of the earlier import that this one lacks.")
        writer.publish(manifest, kept, store, files)
    return load_suite(request.out)


def _reader(benchmark: str) -> Reader:
    if benchmark not in BENCHMARKS:
        raise InputError(
            f"There is no benchmark {benchmark!r}.", f"Choose from {', '.join((*BENCHMARKS, ROWS))}."
        )
    read: Reader = getattr(importlib.import_module(f"assay.exchange.{benchmark}"), f"read_{benchmark}")
    return read


def _limits(request: ImportRequest, found: ProblemSet) -> Limits:
    path = request.config or Path(FILE_NAME)
    file = ConfigFile.read(path) if request.config or path.exists() else ConfigFile()
    limits = file.validate(MiningConfig).limits
    usual = limits.seconds if "seconds" in limits.model_fields_set else found.seconds
    return limits.resolve(request.timeout or usual)


def _by_id(problems: Sequence[Problem]) -> dict[str, Problem]:
    ids = [re.sub(r"^\W|[^\w.-]", "-", problem.name).lstrip("-") or "problem" for problem in problems]
    # An id names a folder, and some file systems ignore case.
    uses = Counter(map(str.lower, ids))
    if twins := [problem.name for name, problem in zip(ids, problems, strict=True) if uses[name.lower()] > 1]:
        raise InputError(f"The problems {twins[0]} and {twins[1]} would share an id.")
    return dict(zip(ids, problems, strict=True))


def _draft(
    name: str, problem: Problem, trees: dict[str, Any], published: str, limits: Limits, sandbox: SandboxKind
) -> Task:
    return Task(
        id=name,
        **trees,
        date=published and f"{published}T00:00:00+00:00",
        subject=f"{problem.name} {problem.function or ''}".strip(),
        environment=problem.lock.key,
        protected=Protected(paths=("*", *(f"!{literal(path)}" for path in problem.editable))),
        project=problem.project,
        installs=problem.installs,
        selection=problem.selection,
        command=problem.command,
        report_format=problem.report_format,
        variables=dict(problem.variables),
        limits=limits,
        fail_to_pass=(),
        pass_to_pass=(),
        red_by="assertion",
        flags=problem.flags,
        sandbox=sandbox,
        directory=problem.language,
        size=_size(problem),
    )


def _size(problem: Problem) -> Size:
    counts = []
    for path, content in problem.solution.items():
        before, after = (Counter(text.splitlines()) for text in (problem.files.get(path, b""), content))
        counts.append((after - before).total() + (before - after).total())
    return Size(files=sum(map(bool, counts)), lines=sum(counts))


def _reference_results(
    context: WorkerContext,
    drafts: dict[str, Task],
    problems: dict[str, Problem],
    jobs: int | None,
    progress: Progress,
) -> dict[str, ReferenceResult]:
    results = {
        name: ReferenceResult(fail_to_pass=problem.fail_to_pass)
        for name, problem in problems.items()
        if problem.fail_to_pass
    }
    if waiting := [name for name in problems if name not in results]:
        progress.stage("Running the reference solutions", len(waiting))
    cancellation = context.cache.cancellation

    def run(name: str) -> ReferenceResult:
        return retrying(partial(run_reference, context, drafts[name], problems[name].lock), cancellation)

    with open_pool(jobs, cancellation) as pool:
        for name, result in pool.map(run, waiting):
            results[name] = result
            outcome = " ".join(result.flags).replace("_", " ") or "sound"
            progress.advance(outcome, f"{name} {outcome}")
    return results


def _files(store: ObjectStore, task: Task, problem: Problem) -> TaskFiles:
    return TaskFiles(
        problem.statement.encode(errors="replace"),
        store.patch(task.base_tree, task.test_tree),
        store.patch(task.test_tree, task.solution_tree),
    )


def _finished(draft: Task, reference: ReferenceResult, files: TaskFiles) -> Task:
    graded = reference.model_dump(include={"fail_to_pass", "pass_to_pass", "red_by"})
    task = draft.model_copy(update=graded | {"flags": tuple(dict.fromkeys(draft.flags + reference.flags))})
    return task.model_copy(update={"content_hash": content_hash(task, files)})


def _listing(problem: Problem, reference: ReferenceResult) -> Listing:
    return Listing(
        name=problem.name,
        language=problem.language,
        function=problem.function,
        editable=problem.editable,
        note=problem.note or reference.note,
    )


def _source(source: str, found: ProblemSet, drafts: dict[str, Task]) -> Source:
    location = os.path.abspath(source) if os.path.exists(source) else CREDENTIALS.sub("", source)
    revision = digest([task.commit for task in drafts.values()])[:40]
    return Source(name=found.benchmark.name, location=location, rev="", revision=revision)
