import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.mining.statement import statement
from assay.mining.tally import tally
from assay.mining.triage import Walked
from assay.records.suite import Manifest, MineSettings, Source
from assay.records.task import Task
from assay.records.verdict import Outcome, Reason, Verdict

MANIFEST = Manifest.model_construct(source=Source.model_construct(), settings=MineSettings.model_construct())
REASONS = st.sampled_from(
    [None, None, None, *(reason for reason in Reason if reason is not Reason.DUPLICATE)]
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(REASONS, st.integers(0, 3), st.integers(1, 9))), st.randoms())
def test_the_sums_hold_and_the_oldest_copy_wins_in_any_job_order(shape, random):
    walked, verdicts = [], []
    for number, (reason, fix, day) in enumerate(shape):
        skipped = reason is not None and reason.outcome is Outcome.SKIPPED
        walked.append(Walked(str(number), f"2024-01-0{day}", "", reason if skipped else None))
        if not skipped:
            task = None if reason else Task.model_construct(id=str(number))
            verdicts.append(
                Verdict(commit=str(number), settings="", reason=reason, task=task, fingerprint=str(fix))
            )
    random.shuffle(verdicts)
    found = tally(MANIFEST, walked, {verdict.commit: verdict for verdict in verdicts})
    assert found.examined == len(shape) == sum(found.skipped.values()) + found.candidates
    assert found.candidates == found.kept + sum(found.rejected.values()) + sum(
        found.environment_failures.values()
    )
    copies = [(day, -number, fix) for number, (reason, fix, day) in enumerate(shape) if reason is None]
    oldest = {fix: str(-negated) for _, negated, fix in sorted(copies, reverse=True)}
    assert {commit.commit for commit in found.commits if commit.task} == set(oldest.values())


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["Fix the parser (#12)\n\nCloses #3\n\nSigned-off-by: A <a@example.invalid>"], "Fix the parser"),
        (["Merge pull request #1 from a/b\n\nThe title", "The title", "Detail"], "The title\n\nDetail"),
        (
            ["Undo 1a2b3c4d, see https://example.invalid/a for why"],
            "Undo another commit, see a web page for why",
        ),
        (["Fix #12: Handle None", "#12 Handle None", "Handle None, fixes #12"], "Handle None"),
        (["fix(#12): handle None\n\nThis fixes #1 and #2. It crashed."], "fix: handle None\n\nIt crashed."),
        (["Undo it\n\nThis reverts commit 1a2b3c4d."], "Undo it\n\nThis reverts another commit."),
        (
            ["Mend it\n\nPR #8 broke it, as told in\nb/c#9."],
            "Mend it\n\nA pull request broke it, as told in an issue.",
        ),
        (["Accept `https://a.invalid/?q` https://a.invalid/b/issues/1"], "Accept `https://a.invalid/?q`"),
        (["Name it `https://a.invalid/b/pull/1`"], "Name it `a pull request`"),
        (
            ["Keep [docs](https://example.invalid), f() and 12345678\n(cherry picked from commit 1a2b3c4)"],
            "Keep docs, f() and 12345678",
        ),
    ],
)
def test_a_statement_keeps_the_words_and_drops_the_pointers(messages, expected):
    assert statement(messages) == f"{expected}\n"
