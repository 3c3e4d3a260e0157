"""The coordinator of a mine: it walks, hands out candidates, and alone writes the suite."""

from collections.abc import Mapping

from assay.cache import Cache
from assay.errors import InputError
from assay.history import Repository, open_repository, walk
from assay.mining import resume, wanted
from assay.mining.earlier import EarlierWork
from assay.mining.jobs import examine_all, start_workers
from assay.mining.request import MineRequest, config_of, selection_of, settings_of, source_of
from assay.mining.skipped import measure_skipped
from assay.mining.split import checked_out_trees, split_trees, task_files
from assay.mining.tally import count
from assay.mining.triage import Candidate, Triage, find_candidates
from assay.progress import Progress
from assay.records.suite import Manifest, WalkCounts, Yield
from assay.records.task import Task
from assay.records.verdict import Outcome, Verdict
from assay.reports import render_yield
from assay.suite.tasks import TaskFiles, content_hash
from assay.suite.writing import SuiteWriter, claim
from assay.workers import open_backend


def mine(request: MineRequest, cache: Cache, progress: Progress) -> Yield:
    progress.stage("Opening the repository")
    with (
        open_repository(request.repo, cache) as repository,
        claim(request.out, request.force) as writer,
        resume.pin_source(writer, repository, request.rev) as source,
    ):
        earlier = EarlierWork(writer, repository, request)
        config = config_of(request, repository, source.revision)
        selection = resume.keep_walk(writer, selection_of(request, repository, source.revision))

        with open_backend(resume.placement(writer, request), cache, progress) as backend:
            settings = settings_of(request, config, selection, backend.sandbox)
            resume.check_settings(writer, settings)
            manifest = Manifest(source=source, settings=settings)

            progress.stage("Walking the history")
            walked, candidates = find_candidates(repository, manifest, config)
            earlier.check_overlap(selection, walked)
            verdicts = {
                commit: saved for commit, each in candidates.items() if (saved := earlier.saved(each))
            }
            waiting = [candidate for commit, candidate in candidates.items() if commit not in verdicts]

            def next_round() -> list[Candidate]:
                needed = wanted.needed(candidates, earlier.standing(verdicts), selection.want)
                return [candidates[commit] for commit in needed if commit not in verdicts]

            with start_workers(backend, repository, source, waiting, cache, request.scheduler) as executor:
                writer.begin(manifest)
                while batch := next_round():
                    for result in examine_all(executor, batch, progress):
                        if result.reason:  # a commit that has vanished has no verdict
                            resume.check_history(repository, source.revision)
                        verdicts[result.commit] = earlier.save(candidates[result.commit], result)

        progress.stage("Writing the suite")
        walked = wanted.reached(walked, earlier.standing(verdicts), selection.want)
        verdicts = {change.commit: verdicts[change.commit] for change in walked if change.skip is None}
        report = earlier.tally(manifest, walked, verdicts)
        is_test = Triage(repository, source.revision, config).usual_tests
        report = measure_skipped(report, writer.earlier_yield(), repository.store.git, is_test)
        publish(writer, repository, manifest, report, earlier.standing(verdicts))
    return report


def count_candidates(request: MineRequest, cache: Cache) -> WalkCounts:
    """A dry run: nothing is run or written."""
    with open_repository(request.repo, cache) as repository:
        source = source_of(repository, request.rev)
        triage = Triage(repository, source.revision, config_of(request, repository, source.revision))
        changes = walk(
            repository.store.git, source.revision, selection_of(request, repository, source.revision)
        )
        skips = list(map(triage.skip, changes))
    skipped = count(filter(None, skips), Outcome.SKIPPED)
    return WalkCounts(source=source, examined=len(skips), candidates=skips.count(None), skipped=skipped)


def publish(
    writer: SuiteWriter,
    repository: Repository,
    manifest: Manifest,
    report: Yield,
    verdicts: Mapping[str, Verdict],
) -> None:
    kept = [task for row in report.commits if row.task and (task := verdicts[row.commit].task)]
    files = {
        task.id: rebuild_files(repository, task, verdicts[task.commit].statement)
        for task in writer.incomplete(kept, repository.store)
    }
    pages = {
        "json": render_yield(report, "json"),
        "md": render_yield(report, "markdown"),
        "html": render_yield(report, "html"),
    }
    writer.publish(manifest, kept, repository.store, files, pages)


def rebuild_files(repository: Repository, task: Task, statement: str) -> TaskFiles:
    """It also puts the task's trees in the repository's store."""
    remedy = "Restore the suite from a copy, mine from a clone that has its commit, or give `--prune`."
    if not (resume.holds(repository, task.commit) and resume.holds(repository, task.base_commit)):
        raise InputError(
            f"The files or trees of task {task.id} are damaged, and this clone lacks them.", remedy
        )
    split = split_trees(repository, task.protected, task.base_commit, task.commit)
    if (task.base_tree, task.solution_tree) != (split.filled.base, split.filled.solution):
        checked_out_trees(repository.store, task.protected, split.filled)
    files = task_files(repository, split, statement)
    if content_hash(task, files) != task.content_hash:
        raise InputError(
            f"Task {task.id} cannot be written as its verdict records it.",
            f"Delete verdicts/{task.commit}.json, so that the commit is examined again.",
        )
    return files
