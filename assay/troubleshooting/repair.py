"""`assay repair`: a tool proposes settings for commits that were lost to their environments."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from assay.cache import Cache
from assay.errors import InputError
from assay.history import Repository, Snapshot, open_repository
from assay.mining import resume
from assay.mining.earlier import EarlierWork
from assay.mining.examine import MiningContext
from assay.mining.explain import find_commit, verdict_lines
from assay.mining.jobs import start_workers
from assay.mining.mine import publish
from assay.mining.request import MineRequest, config_of
from assay.mining.tally import tally
from assay.mining.triage import Candidate, Walked, find_candidates
from assay.progress import Progress
from assay.records.base import write_atomically
from assay.records.suite import Examined, Selection
from assay.records.task import Repair
from assay.records.verdict import Outcome, Reason, Verdict
from assay.suite import Suite, load_suite
from assay.suite.writing import SuiteWriter, claim
from assay.troubleshooting.asking import Asker
from assay.troubleshooting.commits import of_verdict
from assay.troubleshooting.proposals import Proposal, RefusedProposalError, read_proposal
from assay.troubleshooting.proving import prove
from assay.workers import JobExecutor, Placement, open_backend

FOLDER = "repairs"  # in the suite: the calls that were paid for, and what the tool was told and said
# No setting that a tool may propose cures these.
BEYOND_SETTINGS = (Reason.MISSING_CONTENT, Reason.INTERNAL_ERROR, Reason.UNSUPPORTED_LANGUAGE)
Result = TypeVar("Result")


@dataclass(frozen=True)
class RepairRequest:
    suite: Path
    repo: str
    tool: str
    commits: Sequence[str] = ()
    attempts: int = 2
    budget: float | None = None
    timeout: float | None = None  # the tool's, for one attempt
    sandbox: str = "auto"
    config: Path | None = None


@dataclass
class Repairs:
    """Both by commit."""

    kept: dict[str, Verdict] = field(default_factory=dict)
    still_lost: dict[str, str] = field(default_factory=dict)  # why
    spent_usd: float = 0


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
        earlier, candidates = (
            EarlierWork(writer, repository, options),
            _lost(suite, writer, repository, request, options),
        )
        if not candidates:
            return repairs
        source, kind = suite.manifest.source, suite.manifest.settings.sandbox.kind
        if request.sandbox not in ("auto", kind):
            raise InputError(f"{request.suite} was mined with --sandbox {kind}, and is repaired with it too.")
        with (
            open_backend(Placement(kind, jobs=1), cache, progress) as backend,
            start_workers(backend, repository, source, candidates, cache, None) as executor,
        ):
            mender = _Mender(request, suite, writer, repository, earlier, asker, executor, progress, repairs)
            progress.stage(f"Repairing with {request.tool}", len(candidates))
            try:
                for candidate in candidates:
                    mender.mend(candidate)
            finally:  # what was paid for is kept, whatever stopped the rest
                repairs.spent_usd = asker.budget.ledger.spent()
                if repairs.kept:
                    _publish(suite, writer, repository, earlier.standing(repairs.kept), repairs.kept)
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


@dataclass
class _Mender:
    request: RepairRequest
    suite: Suite
    writer: SuiteWriter
    repository: Repository
    earlier: EarlierWork
    asker: Asker
    executor: JobExecutor[MiningContext]
    progress: Progress
    repairs: Repairs
    # By cause: the settings that cured it, or None if the tool found none. So it is paid for once.
    cures: dict[tuple[object, ...], Proposal | None] = field(default_factory=dict)

    def mend(self, candidate: Candidate) -> None:
        commit, lost = candidate.change.commit, self.writer.verdict(candidate.change.commit)
        if lost is None:
            why = "Its verdict is damaged; mine again."
        elif lost.task:  # by a repair that was killed before it wrote the suite
            self.repairs.kept[commit], why = lost, ""
        else:
            why = self._cure(candidate, lost)
        if why:
            self.repairs.still_lost[commit] = why
        outcome = "still lost" if why else "repaired"
        self.progress.advance(outcome, f"{commit[:12]} {outcome}")

    def _cure(self, candidate: Candidate, lost: Verdict) -> str:
        """Why it is still lost, if it is."""
        cause = (lost.reason, lost.detail, lost.project)
        known = self.cures.get(cause)
        if known and not self._try(candidate, known):
            return ""
        if cause in self.cures and not known and not self.request.commits:
            return "The tool found nothing for a newer commit with the same cause."
        commit, folder = lost.commit, self.suite.folder / FOLDER
        reopened, evidence = of_verdict(self.suite, self.repository, lost), "\n".join(verdict_lines(lost))
        why, spent, logs = "", 0.0, []
        for _ in range(self.request.attempts):
            if self.asker.budget.is_spent:
                return why or "The budget ran out first."
            answer = self._job(self.asker.ask, reopened, evidence, folder / "requests.jsonl", spent)
            why, spent = answer.fault, spent + answer.cost
            if answer.content is not None:
                try:
                    tree = Snapshot(reopened.store, reopened.solution_tree)
                    proposal = read_proposal(answer.content, tree, self.asker.secrets)
                except RefusedProposalError as error:
                    why = f"Its settings were refused: {error.cause}"
                else:
                    why = self._try(candidate, proposal)
            logs.append(f"{answer.log}\n{why or 'Its settings were kept.'}\n")
            write_atomically(folder / f"{commit}.log", "\n".join(logs).encode(errors="replace"))
            if not why:
                self.cures[cause] = proposal
                return ""
            if answer.content is None:
                break
            evidence += (
                f"\n\nAn earlier attempt wrote:\n{answer.content[:4000].decode(errors='replace')}\n{why}"
            )
        self.cures.setdefault(cause, None)
        return why

    def _try(self, candidate: Candidate, proposal: Proposal) -> str:
        """Keeps the commit, or says why not."""
        tool = self.asker.info
        repair = Repair(tool=tool.name, model=tool.model or "", settings=json.dumps(proposal.changes))
        result = self._job(prove, candidate, proposal, repair)
        if not result.task:
            return "\n".join(["Under its settings:", *verdict_lines(result.to_verdict(""))])
        self.repairs.kept[result.commit] = self.earlier.save(candidate, result)
        return ""

    def _job(self, work: Callable[..., Result], *arguments: object) -> Result:
        """On this machine, so the arguments need not be plain data."""
        ((_, result),) = self.executor.map(lambda context, _: work(context, *arguments), [None])
        return result


def _publish(
    suite: Suite,
    writer: SuiteWriter,
    repository: Repository,
    standing: Mapping[str, Verdict],
    repaired: Mapping[str, Verdict],
) -> None:
    before = suite.yield_report()
    rows: list[Walked | Examined] = [
        Walked(row.commit, row.date, row.subject, None) if row.commit in repaired else row
        for row in before.commits
    ]
    report = tally(suite.manifest, (), standing, rows, staying=standing.keys() - repaired.keys())
    warnings = tuple(dict.fromkeys((*before.warnings, *report.warnings)))
    publish(writer, repository, suite.manifest, report.model_copy(update={"warnings": warnings}), standing)
