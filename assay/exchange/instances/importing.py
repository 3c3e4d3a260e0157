"""The coordinator of an import of rows. Tasks that earlier imports put in the suite stay."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from assay.cache import Cache
from assay.config import MiningConfig
from assay.errors import InputError
from assay.exchange.instances.commits import Clones, RowCommit, UnusableRowError, commit_row
from assay.exchange.instances.examining import ExaminedRow, RowGate, RowTask
from assay.exchange.instances.reading import Instance, choose, read_instances
from assay.exchange.problems import ImportRequest
from assay.history import ObjectStore, Repository
from assay.mining import resume
from assay.mining.request import MineRequest, settings_of
from assay.progress import Progress
from assay.records.base import digest
from assay.records.benchmark import Benchmark, RowOutcome, RunProtocol
from assay.records.suite import Manifest, MineSettings, Selection, Source
from assay.suite import Suite, load_suite, tasks
from assay.suite.damage import DamagedError
from assay.suite.writing import SuiteWriter, claim
from assay.workers import open_backend

NAME = "SWE-bench"
PROTOCOL = RunProtocol(n=1, tests="hidden", attempts=1)
_CLONES = "Under --repos, put each full clone at OWNER/NAME, OWNER__NAME or NAME."


def import_rows(request: ImportRequest, cache: Cache, progress: Progress) -> Suite:
    if request.repos is None:
        raise InputError("Rows hold no code, so swebench needs `--repos DIR`.", _CLONES)
    if request.languages:
        raise InputError("Rows name no language, so `--language` cannot choose them.", "Give `--task ID`.")
    instances = read_instances(Path(request.source))
    chosen, options = choose(instances, request.tasks, request.limit), _as_mine(request)
    with ExitStack() as stack:
        clones = Clones(request.repos, cache, stack)
        writer = stack.enter_context(claim(request.out, request.force))
        earlier = writer.earlier()
        if earlier and not earlier.rows:
            raise InputError(f"{request.out} holds a suite of another kind.", "Choose another `--out`.")
        writer.check_edits()
        progress.stage("Making a commit of each row")
        by_clone, examined = _commit_rows(clones, chosen)
        object_format = _object_format([clone for clone, _ in by_clone], earlier)

        placement = resume.placement(writer, options)
        with open_backend(placement, cache, progress) as backend:
            settings = settings_of(options, MiningConfig(), Selection(), backend.sandbox)
        if earlier and earlier.settings.sandbox.kind != settings.sandbox.kind:
            raise InputError(
                f"{request.out} was imported with --sandbox {earlier.settings.sandbox.kind}.", resume.REMEDY
            )
        manifest = _manifest(request.source, instances, settings, object_format, earlier)
        writer.begin(manifest)
        gate = RowGate(
            options, replace(placement, sandbox=settings.sandbox.kind), manifest, writer, cache, progress
        )
        for clone, rows in by_clone:
            examined |= dict(gate.examine(clone, rows))

        progress.stage("Writing the suite")
        borrowed = [clone.store.folder / "objects" for clone, _ in by_clone]
        scratch = stack.enter_context(cache.temporary())
        store = stack.enter_context(closing(ObjectStore(scratch, borrowed, object_format)))
        _publish(writer, manifest, _with_earlier_tasks(writer, manifest, examined, progress), store)
    return load_suite(request.out)


def _as_mine(request: ImportRequest) -> MineRequest:
    shared = ("out", "sandbox", "jobs", "scheduler", "timeout", "config", "retry")
    return MineRequest(repo="", **{name: getattr(request, name) for name in shared})


def _commit_rows(
    clones: Clones, chosen: Sequence[Instance]
) -> tuple[list[tuple[Repository, list[RowCommit]]], dict[str, ExaminedRow]]:
    """Each clone with its rows, and the rows that give no commit."""
    opened: dict[str, Repository] = {}
    rows: dict[str, list[RowCommit]] = defaultdict(list)
    unusable = {}
    for instance in chosen:
        try:
            clone = clones.holding(instance)
            row = commit_row(clone.store, instance)
        except UnusableRowError as error:
            unusable[instance.id] = ExaminedRow(RowOutcome(detail=error.cause))
        else:
            opened[clone.location] = clone
            rows[clone.location].append(row)
    if not rows:
        name, first = next(iter(unusable.items()))
        raise InputError(f"No row can be imported. {name}: {first.outcome.detail}.", _CLONES)
    return [(clone, rows[location]) for location, clone in opened.items()], unusable


def _object_format(clones: Sequence[Repository], earlier: Manifest | None) -> str:
    formats = {clone.store.object_format for clone in clones}
    if len(formats | ({earlier.source.object_format} if earlier else set())) > 1:
        raise InputError("One suite cannot hold both SHA-1 and SHA-256 repositories.", "Import them apart.")
    return formats.pop()


def _manifest(
    file: str,
    instances: Mapping[str, Instance],
    settings: MineSettings,
    object_format: str,
    earlier: Manifest | None,
) -> Manifest:
    rows = dict.fromkeys(instances) | (earlier.rows if earlier else {})
    was_public = not (earlier and earlier.benchmark) or earlier.benchmark.public
    public = was_public and all(each.is_published for each in instances.values())
    revision = digest(sorted(rows))[:40]
    return Manifest(
        source=Source(
            name=NAME,
            location=str(Path(file).absolute()),
            rev="",
            revision=revision,
            object_format=object_format,
        ),
        settings=settings,
        benchmark=Benchmark(name=NAME, size=len(rows), protocol=PROTOCOL, public=public),
        problems=earlier.problems if earlier else {},
        rows=rows,
    )


def _with_earlier_tasks(
    writer: SuiteWriter, manifest: Manifest, examined: Mapping[str, ExaminedRow], progress: Progress
) -> dict[str, ExaminedRow]:
    """A task gives way only to another task, or to a verdict on a row that has changed."""
    standing = dict(examined)
    for name, sealed in writer.published.items():
        new, outcome = examined.get(name), manifest.rows.get(name)
        if not outcome or name not in manifest.problems:
            continue
        if new and (new.kept or new.outcome.commit not in ("", outcome.commit)):
            continue
        try:
            task, files = tasks.load(writer.layout.tasks / name, sealed)
        except DamagedError:
            lost = RowOutcome(detail="its task's files were damaged; import the row again")
            standing.setdefault(name, ExaminedRow(lost))
            continue
        standing[name] = ExaminedRow(outcome, RowTask(task, files, manifest.problems[name]))
        if new:
            progress.note(f"{name} stays, but would not be kept today: {new.outcome.why_lost}.")
    return standing


def _publish(
    writer: SuiteWriter, manifest: Manifest, standing: Mapping[str, ExaminedRow], store: ObjectStore
) -> None:
    rows = manifest.rows | {name: each.outcome for name, each in standing.items()}
    found = (each.kept for each in standing.values() if each.kept)
    kept = sorted(found, key=lambda each: (each.task.date, each.task.id), reverse=True)
    problems = {each.task.id: each.listing for each in kept}
    # Limits may come from each clone's own settings. The report shows those of the newest task.
    settings = manifest.settings.model_copy(update={"limits": kept[0].task.limits} if kept else {})
    writer.publish(
        manifest.model_copy(update={"rows": rows, "problems": problems, "settings": settings}),
        [each.task for each in kept],
        store,
        {each.task.id: each.files for each in kept},
    )
