"""Breakdowns of a mine's yield."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assay.analysis import groups
from assay.records.suite import Examined, Yield
from assay.records.verdict import Outcome, Reason

_MOST_PROJECTS = 30


@dataclass(frozen=True)
class Tally:
    label: str
    examined: int
    kept: int
    rejected: int
    environment_failures: int

    @property
    def candidates(self) -> int:
        return self.kept + self.rejected + self.environment_failures


@dataclass(frozen=True)
class Cause:
    reason: Reason
    detail: str
    count: int
    example: str  # a commit


def candidates(report: Yield) -> list[Examined]:
    return [commit for commit in report.commits if commit.outcome is not Outcome.SKIPPED]


def over_time(report: Yield) -> list[Tally]:
    return _tallies(groups.by_period(report.commits, lambda commit: commit.date))


def by_directory(report: Yield) -> list[Tally]:
    return _tallies(groups.by_directory(candidates(report), lambda commit: commit.directory))


def by_project(report: Yield) -> list[Tally]:
    def label(commit: Examined) -> str:
        return f"{commit.project or groups.ROOT_DIRECTORY} [{commit.ecosystem or 'unknown'}]"

    return _tallies(groups.by_directory(candidates(report), label, _MOST_PROJECTS))


def by_size(report: Yield) -> list[Tally]:
    return _tallies(groups.by_size(candidates(report), lambda commit: commit.size))


def environment_causes(report: Yield) -> list[Cause]:
    """The commonest first."""
    lost = defaultdict(list)
    for commit in report.commits:
        if commit.outcome is Outcome.ENVIRONMENT_FAILURE and commit.reason:
            lost[commit.reason, commit.detail].append(commit.commit)
    causes = [Cause(reason, detail, len(commits), commits[0]) for (reason, detail), commits in lost.items()]
    return sorted(causes, key=lambda cause: (-cause.count, cause.reason, cause.detail))


def _tallies(grouped: Mapping[str, Sequence[Examined]]) -> list[Tally]:
    tallies = []
    for label, commits in grouped.items():
        counts = Counter(commit.outcome for commit in commits)
        lost = counts[Outcome.REJECTED], counts[Outcome.ENVIRONMENT_FAILURE]
        tallies.append(Tally(label, len(commits), counts[Outcome.KEPT], *lost))
    return tallies
