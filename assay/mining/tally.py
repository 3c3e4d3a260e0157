"""From verdicts to the yield. Duplicates are decided here, so that job order cannot decide them."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from assay.mining.triage import Walked
from assay.records.suite import Examined, Manifest, ProjectYield, Yield
from assay.records.verdict import Outcome, Reason, Verdict


def tally(
    manifest: Manifest,
    walked: Sequence[Walked],
    verdicts: Mapping[str, Verdict],
    carried: Sequence[Walked | Examined] = (),
    staying: Collection[str] = (),
) -> Yield:
    """`carried` is what earlier mines examined outside the walk; the `staying` commits' tasks must stay."""
    changes = list(heapq.merge(walked, carried, key=lambda change: change.date, reverse=True))
    newest_first = sorted(changes, key=lambda change: change.date, reverse=True)
    originals: dict[str, str] = {}
    for change in sorted(newest_first, key=lambda change: change.commit in staying):  # the last word counts
        if (verdict := verdicts.get(change.commit)) and verdict.task:
            originals[verdict.fingerprint] = change.commit
    commits = tuple(
        change
        if isinstance(change, Examined)
        else _examined(change, verdicts.get(change.commit), {} if change.commit in staying else originals)
        for change in changes
    )
    reasons = [commit.reason for commit in commits if commit.reason]
    return Yield(
        source=manifest.source,
        settings=manifest.settings,
        examined=len(commits),
        candidates=sum(commit.outcome is not Outcome.SKIPPED for commit in commits),
        kept=len(commits) - len(reasons),
        skipped=count(reasons, Outcome.SKIPPED),
        rejected=count(reasons, Outcome.REJECTED),
        environment_failures=count(reasons, Outcome.ENVIRONMENT_FAILURE),
        warnings=tuple(sorted({warning for verdict in verdicts.values() for warning in verdict.warnings})),
        projects=_by_project(commits),
        commits=commits,
    )


def _by_project(commits: Iterable[Examined]) -> tuple[ProjectYield, ...]:
    outcomes: dict[tuple[str, str], Counter[Outcome]] = defaultdict(Counter)
    for commit in commits:
        if commit.outcome is not Outcome.SKIPPED:
            outcomes[commit.project or "", commit.ecosystem or ""][commit.outcome] += 1
    return tuple(
        ProjectYield(
            project=project,
            ecosystem=ecosystem,
            candidates=counts.total(),
            kept=counts[Outcome.KEPT],
            rejected=counts[Outcome.REJECTED],
            environment_failures=counts[Outcome.ENVIRONMENT_FAILURE],
        )
        for (project, ecosystem), counts in sorted(outcomes.items(), key=lambda it: (-it[1].total(), it[0]))
    )


def count(reasons: Iterable[Reason], outcome: Outcome) -> dict[Reason, int]:
    return dict(Counter(reason for reason in reasons if reason.outcome is outcome).most_common())


def _examined(change: Walked, verdict: Verdict | None, originals: Mapping[str, str]) -> Examined:
    known = {"commit": change.commit, "date": change.date, "subject": change.subject}
    if verdict is None:
        return Examined.model_validate({**known, "outcome": Outcome.SKIPPED, "reason": change.skip})
    reason, detail = verdict.reason, verdict.detail
    if verdict.task and (original := originals.get(verdict.fingerprint, change.commit)) != change.commit:
        reason, detail = Reason.DUPLICATE, f"same as {original[:12]}"
    return Examined(
        **known,
        outcome=reason.outcome if reason else Outcome.KEPT,
        reason=reason,
        detail=detail,
        task=verdict.task.id if verdict.task and not reason else None,
        directory=verdict.directory or None,
        size=verdict.size,
        project=verdict.project,
        ecosystem=verdict.ecosystem,
    )
