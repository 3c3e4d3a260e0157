"""`--want N`: how far down the history a mine has to go. Only verdicts decide that, never job order."""

from collections.abc import Iterable, Mapping

from assay.mining.triage import Walked
from assay.records.verdict import Verdict


def needed(candidates: Iterable[str], verdicts: Mapping[str, Verdict], want: int | None) -> list[str]:
    """The newest candidates, up to the one that gives the last wanted task if each unexamined one is kept.

    So all of them are needed whatever their verdicts, and jobs side by side examine none in vain.
    """
    taken: list[str] = []
    fixes: set[str] = set()  # copies of one fix are one task
    for commit in candidates:
        if len(fixes) == want:
            break
        taken.append(commit)
        if commit not in verdicts:
            fixes.add(commit)
        elif verdicts[commit].task:
            fixes.add(verdicts[commit].fingerprint)
    return taken


def reached(walked: list[Walked], verdicts: Mapping[str, Verdict], want: int | None) -> list[Walked]:
    """The changes down to the last wanted task; all of them, where they hold fewer."""
    fixes: set[str] = set()
    for position, change in enumerate(walked, 1):
        if change.skip is None and verdicts[change.commit].task:
            fixes.add(verdicts[change.commit].fingerprint)
            if len(fixes) == want:
                return walked[:position]
    return walked
