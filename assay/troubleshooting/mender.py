"""One lost commit after another: the settings that are known, then what the tool proposes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from assay.history import Repository, Snapshot
from assay.mining.earlier import EarlierWork
from assay.mining.examine import MiningContext
from assay.mining.explain import verdict_lines
from assay.mining.triage import Candidate
from assay.progress import Progress
from assay.records.base import write_atomically
from assay.records.task import Repair
from assay.records.verdict import Verdict
from assay.suite import Suite
from assay.suite.writing import SuiteWriter
from assay.troubleshooting.asking import Asker
from assay.troubleshooting.commits import of_verdict
from assay.troubleshooting.proposals import Proposal, RefusedProposalError, read_proposal
from assay.troubleshooting.proving import prove
from assay.workers import JobExecutor

FOLDER = "repairs"  # in the suite: the calls that were paid for, and what the tool was told and said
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


@dataclass
class Mender:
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
