"""Turning a public benchmark's problems into an ordinary suite."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from assay.cache import Cache
from assay.config import FILE_NAME, ConfigFile
from assay.config.environment import MiningConfig
from assay.ecosystems.paths import literal
from assay.environments import Environments
from assay.errors import InputError
from assay.exchange.grading import Grader, Grading
from assay.exchange.problems import LANGUAGES, Collection, Order, Problem, Reader, language_named
from assay.exchange.trees import Trees, write_trees
from assay.gate import Checker
from assay.history import ObjectStore
from assay.history.source import CREDENTIALS
from assay.progress import Progress
from assay.records.base import digest
from assay.records.benchmark import Listing
from assay.records.sandbox import Limits, SandboxKind
from assay.records.suite import Manifest, MineSettings, Selection, Source
from assay.records.task import Protected, Size, Task
from assay.sandbox import open_sandbox
from assay.suite import Suite, load_suite, tasks
from assay.suite.writing import claim
from assay.workers import open_pool, retrying


@dataclass(frozen=True)
class ImportRequest:
    source: str
    out: Path
    languages: Sequence[str] = ()
    limit: int | None = None
    sandbox: str = "auto"
    jobs: int | None = None
    timeout: float | None = None
    config: Path | None = None
    force: bool = False


def import_suite(read: Reader, request: ImportRequest, cache: Cache, progress: Progress) -> Suite:
    languages = _checked_languages(request)
    progress.stage("Starting the sandbox")
    with (
        claim(request.out, request.force) as writer,
        # Runs follow the suite's choice, and a container takes longer to start than most of these tests do.
        open_sandbox(cache, request.sandbox, prefer="bwrap") as sandbox,
        cache.temporary() as scratch,
    ):
        if (earlier := writer.earlier()) and not earlier.benchmark:
            raise InputError(f"{request.out} holds a mined suite.", "Choose another `--out`.")
        writer.check_edits()
        environments, store = Environments(cache, sandbox), ObjectStore(scratch)
        progress.stage("Reading the problems")
        collection = read(Order(request.source, languages, request.limit, cache, environments))
        limits, problems = _limits(request, collection), _by_id(collection.problems)
        drafts = {
            name: _draft(name, problem, trees, collection, limits, sandbox.info.kind)
            for (name, problem), trees in zip(
                problems.items(), write_trees(store, collection.problems), strict=True
            )
        }
        grader = Grader(cache, environments, Checker(cache, sandbox, store))
        gradings = _grade(drafts, problems, grader, request.jobs, progress)
        progress.stage("Writing the suite")
        files = {name: _files(store, task, problems[name]) for name, task in drafts.items()}
        manifest = Manifest(
            source=_source(request.source, collection, drafts),
            settings=MineSettings(
                selection=Selection(limit=request.limit),
                regression="full",
                limits=limits,
                sandbox=sandbox.info,
                overrides="",
            ),
            benchmark=collection.benchmark,
            problems={name: _listing(problem, gradings[name]) for name, problem in problems.items()},
        )
        writer.begin(manifest)
        for lock in {problem.lock.key: problem.lock for problem in collection.problems}.values():
            writer.save_lock(lock, None)
        kept = [_finished(task, gradings[name], files[name]) for name, task in drafts.items()]
        if dropped := writer.published.keys() - drafts.keys():
            progress.note(f"Taking out the {len(dropped)} tasks of the earlier import that this one lacks.")
        writer.publish(manifest, kept, store, lambda task: files[task.id])
    return load_suite(request.out)


def _checked_languages(request: ImportRequest) -> tuple[str, ...]:
    for name, value in (("limit", request.limit), ("timeout", request.timeout), ("jobs", request.jobs)):
        if value is not None and not 0 < value < float("inf"):
            raise InputError(f"{name} must be a number above 0, not {value}.")
    if isinstance(request.languages, str):
        raise InputError("Give the languages as a list.")
    if unknown := [name for name in request.languages if not language_named(name)]:
        raise InputError(f"There is no language {unknown[0]!r}.", f"Choose from {', '.join(LANGUAGES)}.")
    return tuple(filter(None, map(language_named, request.languages)))


def _limits(request: ImportRequest, collection: Collection) -> Limits:
    path = request.config or Path(FILE_NAME)
    file = ConfigFile.read(path) if request.config or path.exists() else ConfigFile()
    limits = file.validate(MiningConfig).limits
    usual = limits.seconds if "seconds" in limits.model_fields_set else collection.seconds
    return limits.resolve(request.timeout or usual)


def _by_id(problems: Sequence[Problem]) -> dict[str, Problem]:
    ids = [re.sub(r"^\W|[^\w.-]", "-", problem.name).lstrip("-") or "problem" for problem in problems]
    # An id names a folder, and some file systems ignore case.
    uses = Counter(map(str.lower, ids))
    if twins := [problem.name for name, problem in zip(ids, problems, strict=True) if uses[name.lower()] > 1]:
        raise InputError(f"The problems {twins[0]} and {twins[1]} would share an id.")
    return dict(zip(ids, problems, strict=True))


def _draft(
    name: str, problem: Problem, trees: Trees, collection: Collection, limits: Limits, sandbox: SandboxKind
) -> Task:
    return Task(
        id=name,
        **trees._asdict(),
        date=collection.published and f"{collection.published}T00:00:00+00:00",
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


def _grade(
    drafts: dict[str, Task],
    problems: dict[str, Problem],
    grader: Grader,
    jobs: int | None,
    progress: Progress,
) -> dict[str, Grading]:
    gradings = {
        name: Grading(fail_to_pass=problem.graded.fail_to_pass, pass_to_pass=problem.graded.pass_to_pass)
        for name, problem in problems.items()
        if problem.graded
    }
    if waiting := [name for name in problems if name not in gradings]:
        progress.stage("Running the reference solutions", len(waiting))
    cancellation = grader.cache.cancellation
    with open_pool(jobs, cancellation) as pool:
        for name, grading in pool.map(
            lambda name: retrying(partial(grader.grade, drafts[name], problems[name].lock), cancellation),
            waiting,
        ):
            gradings[name] = grading
            outcome = " ".join(grading.flags).replace("_", " ") or "sound"
            progress.advance(outcome, f"{name} {outcome}")
    return gradings


def _files(store: ObjectStore, task: Task, problem: Problem) -> tasks.TaskFiles:
    return tasks.TaskFiles(
        problem.statement.encode(errors="replace"),
        store.patch(task.base_tree, task.test_tree),
        store.patch(task.test_tree, task.solution_tree),
    )


def _finished(draft: Task, grading: Grading, files: tasks.TaskFiles) -> Task:
    graded = grading.model_dump(include={"fail_to_pass", "pass_to_pass", "red_by"})
    task = draft.model_copy(update=graded | {"flags": tuple(dict.fromkeys(draft.flags + grading.flags))})
    return task.model_copy(update={"content_hash": tasks.content_hash(task, files)})


def _listing(problem: Problem, grading: Grading) -> Listing:
    return Listing(
        name=problem.name,
        language=problem.language,
        function=problem.function,
        editable=problem.editable,
        note=problem.note or grading.note,
    )


def _source(source: str, collection: Collection, drafts: dict[str, Task]) -> Source:
    location = os.path.abspath(source) if os.path.exists(source) else CREDENTIALS.sub("", source)
    revision = digest([task.commit for task in drafts.values()])[:40]
    return Source(name=collection.benchmark.name, location=location, rev="", revision=revision)
