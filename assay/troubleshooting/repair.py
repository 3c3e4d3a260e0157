"""`assay repair`: a tool proposes settings for commits that were lost to their environments."""

from collections.abc import Mapping

from assay.cache import Cache
from assay.errors import InputError
from assay.history import Repository, open_repository
from assay.mining import resume
from assay.mining.earlier import EarlierWork
from assay.mining.explain import find_commit
from assay.mining.jobs import start_workers
from assay.mining.mine import publish
from assay.mining.request import MineRequest, config_of
from assay.mining.tally import tally
from assay.mining.triage import Candidate, Walked, find_candidates
from assay.progress import Progress
from assay.records.suite import Examined, Selection
from assay.records.verdict import Outcome, Reason, Verdict
from assay.suite import Suite, load_suite
from assay.suite.writing import SuiteWriter, claim
from assay.troubleshooting.asking import Asker
from assay.troubleshooting.mender import Mender, RepairRequest, Repairs
from assay.workers import Placement, open_backend

# No setting that a tool may propose cures these.
BEYOND_SETTINGS = (Reason.MISSING_CONTENT, Reason.INTERNAL_ERROR, Reason.UNSUPPORTED_LANGUAGE)


def repair(request: RepairRequest, cache: Cache, progress: Progress) -> Repairs:
    suite = load_suite(request.suite)
    if suite.manifest.benchmark:
        raise InputError(f"{request.suite} was imported, and only a mined suite can be repaired.")
    asker = Asker(request.tool, request.config, request.timeout, request.budget)
    for warning in asker.warnings:
        progress.note(f"Warning: {warning}")
    options = MineRequest(request.repo, request.suite, sandbox=request.sandbox, config=request.config)
    with open_repository(request.repo, cache) as repository, claim(request.suite) as writer:
        suite, repairs = load_suite(request.suite), Repairs()
        if writer.interrupted:
            raise InputError(f"{request.suite} holds an unfinished mine.", "Repeat that command first.")
        writer.check_edits()
        if not (candidates := _lost(suite, writer, repository, request, options)):
            return repairs
        earlier = EarlierWork(writer, repository, options)
        source, kind = suite.manifest.source, suite.manifest.settings.sandbox.kind
        if request.sandbox not in ("auto", kind):
            raise InputError(f"{request.suite} was mined with --sandbox {kind}, and is repaired with it too.")
        with (
            open_backend(Placement(kind, jobs=1), cache, progress) as backend,
            start_workers(backend, repository, source, candidates, cache, None) as executor,
        ):
            mender = Mender(request, suite, writer, repository, earlier, asker, executor, progress, repairs)
            progress.stage(f"Repairing with {request.tool}", len(candidates))
            try:
                for candidate in candidates:
                    mender.mend(candidate)
            finally:  # what was paid for is kept, whatever stopped the rest
                repairs.spent_usd = asker.budget.ledger.spent()
                if repairs.kept:
                    _publish(suite, writer, repository, earlier.standing(repairs.kept), repairs)
    return repairs


def _lost(
    suite: Suite, writer: SuiteWriter, repository: Repository, request: RepairRequest, options: MineRequest
) -> list[Candidate]:
    """Newest first. A rejection is tried only if it is named, as it is usually the commit's own doing."""
    manifest, rows = suite.manifest, suite.yield_report().commits
    named = {find_commit(writer.layout, name)[0] for name in request.commits}
    chosen = []
    for row in (row for row in rows if row.commit in named or not named):
        could_be_cured = row.outcome is Outcome.ENVIRONMENT_FAILURE and row.reason not in BEYOND_SETTINGS
        is_doubted = (
            row.commit in named and row.outcome is Outcome.REJECTED and row.reason is not Reason.DUPLICATE
        )
        if could_be_cured or is_doubted:
            chosen.append(row.commit)
        elif named:
            raise InputError(
                f"{row.commit[:12]} has nothing that settings could mend: {row.reason or 'kept'}."
            )
    for commit in (manifest.source.revision, *chosen):
        if not resume.holds(repository, commit):
            raise InputError(f"{request.repo} lacks {commit[:12]}.", "Name the repository that was mined.")
    if not chosen:
        return []
    settings = manifest.settings.model_copy(update={"selection": Selection(commits=tuple(chosen))})
    config = config_of(options, repository, manifest.source.revision)
    return list(
        find_candidates(repository, manifest.model_copy(update={"settings": settings}), config)[1].values()
    )


def _publish(
    suite: Suite,
    writer: SuiteWriter,
    repository: Repository,
    standing: Mapping[str, Verdict],
    repairs: Repairs,
) -> None:
    before, repaired = suite.yield_report(), repairs.kept
    rows: list[Walked | Examined] = [
        Walked(row.commit, row.date, row.subject, None) if row.commit in repaired else row
        for row in before.commits
    ]
    report = tally(suite.manifest, (), standing, rows, staying=standing.keys() - repaired.keys())
    for row in (row for row in report.commits if row.commit in repaired and row.reason):
        del repairs.kept[row.commit]
        repairs.still_lost[row.commit] = f"It runs now, but is the {row.detail}."
    warnings = tuple(dict.fromkeys((*before.warnings, *report.warnings)))
    publish(writer, repository, suite.manifest, report.model_copy(update={"warnings": warnings}), standing)
