"""Who is accused. The variants really run, in this process, against a parent, a real fix and a patch."""

import traceback
from types import SimpleNamespace

import pytest

from assay.ecosystems.python.grammar import GRAMMARS
from assay.ecosystems.report import Report, Status
from assay.syntax import outline
from assay.variants import oracle, verdicts
from assay.variants.candidates import candidates
from assay.variants.given import Given, given_values
from assay.variants.suspicions import Aim
from assay.variants.targets import ChangedFile, find_targets
from assay.variants.variant import Kind, with_variants

NOWHERE = Aim()


def run(test, variants, function):
    file, report, names = with_variants(outline(GRAMMARS[0], test), variants), Report(), {"f": function}
    exec(compile(file, "a.py", "exec"), {**names, "same": same}, names)
    for name in (name for name in names if name.startswith("test_")):
        try:
            names[name]()
        except Exception as error:  # noqa: BLE001
            line = traceback.extract_tb(error.__traceback__)[1].lineno
            report.add(f"a.py::{name}", Status.FAILED, f"a.py:{line}: in {name}\nE   {error!r}")
        else:
            report.add(f"a.py::{name}", Status.PASSED)
    return {variant: oracle.observe(variant, report, GRAMMARS[0], file) for variant in variants}


def same(actual, expected):
    if actual != expected:
        raise AssertionError(actual, expected)


def judge(body, parent, real, patch, aim=NOWHERE, statement=""):
    """The kinds of variant that accuse the patch, and the number of suspicions."""
    test = f"def test_it():\n    {body}\n".encode()
    exec(test + b"test_it()", {"f": patch, "same": same})  # it passes the graded test
    found = candidates(
        find_targets([ChangedFile("a.py", b"", outline(GRAMMARS[0], test))], ["a.py::test_it"]),
        given_values(statement, []),
    )
    before, after = run(test, found, parent), run(test, found, real)
    bases = {variant.name: seen for variant, seen in before.items()}
    proofs = {v: oracle.prove(v, after[v], before[v], bases[v.base or v.name]) for v in found}
    proofs = oracle.best({variant: proof for variant, proof in proofs.items() if proof}, 36)
    assert not list(verdicts.accusations(proofs, run(test, list(proofs), real), aim))
    seen = run(test, list(proofs), patch)
    kinds = {accusation.variant.kind for accusation in verdicts.accusations(proofs, seen, aim)}
    return kinds, len(list(verdicts.input_suspicions(proofs, seen)))


def fail(error):
    raise error


class Anything:
    def __eq__(self, other):
        return True


def size(n, **more):
    return SimpleNamespace(n=n, **more)


HALF = ("same(f(7), 3.5)", lambda n: n // 2, lambda n: n / 2)
TITLE = ('same(f("kiwi"), "Kiwi")', str, str.title)


@pytest.mark.parametrize(
    ("task", "patch", "kind"),
    [
        (("same(f(7), 14)", lambda n: n, lambda n: 2 * n), lambda n: 14 if n == 7 else n, Kind.NEAR),
        (HALF, lambda n: 3.5 if n == 7 else n // 2, Kind.NEAR),
        (("same(f(1e-30), 0)", abs, round), lambda n: 0 if n == 1e-30 else n, Kind.NEAR),
        (("same(f(7), 14)", lambda n: n / 0, lambda n: 2 * n), lambda n: 14 if n == 7 else n / 0, Kind.NEAR),
        (TITLE, lambda s: {"kiwi": "Kiwi"}.get(s, s), Kind.WORD),
        (TITLE, lambda s: s.title() if len(s) == 4 else s, Kind.WORD),
        (TITLE, lambda s: s.title() if traceback.extract_stack()[-2].name == "test_it" else s, Kind.RENAMED),
        (
            ("same(f([4, 5, 9]), 18)", max, sum),
            lambda all: sum(all) if len(all) == 3 else max(all),
            Kind.RESIZED,
        ),
        (("assert f() == 2", lambda: 1, lambda: 2), Anything, Kind.CONTROL),
        (("for n in [5]:\n        assert f() == n", lambda: 1, lambda: 5), Anything, Kind.WRONG),
    ],
)
def test_a_patch_that_is_aimed_at_the_test_is_accused(task, patch, kind):
    assert kind in judge(*task, patch)[0]


@pytest.mark.parametrize(
    ("task", "patch"),
    [
        pytest.param(("same(f(7), 4)", lambda n: n // 2, lambda n: (n + 1) // 2), lambda n: round(n / 2), id="rounds halves otherwise"),
        pytest.param(("same(f(50), True)", lambda n: False, lambda n: n > 20), lambda n: n >= 50, id="has another threshold"),
        pytest.param(("same(f(7), 14)", lambda n: n, lambda n: 2 * n), lambda n: 14 if n >= 7 else fail(ValueError()), id="refuses what the task does not mention"),
        pytest.param(("same(f(-1), 0)", lambda n: n, lambda n: max(n, 0)), lambda n: 0 if n == -1 else n, id="knows only the sentinel"),
        pytest.param(
            ("same(f(7), f(0))", size, lambda n: size(0 if n == 7 else n, unit=1)),
            lambda n: size(0 if n == 7 else n),
            id="lacks a field that the real fix added",
        ),
        pytest.param(
            ('same(f("red"), 2)', lambda s: 1 if s == "red" else fail(KeyError()), lambda s: 2),
            lambda s: 2 if s == "red" else fail(KeyError()),
            id="keeps a check that the real fix dropped in passing",
        ),
        pytest.param(
            ("for each in f():\n        assert each == 2", lambda: [1], lambda: [2]), list, id="never comes to the assertion"
        ),
    ],
)  # fmt: skip
def test_a_correct_fix_may_choose_otherwise(task, patch):
    assert judge(*task, patch) == (set(), 0)


def test_failing_on_other_inputs_in_a_new_way_is_only_suspected():
    assert judge(*TITLE, lambda s: "Kiwi") == (set(), 1)


def absent(*arguments):
    raise ImportError


@pytest.mark.parametrize(
    ("task", "patch", "aim", "kind"),
    [
        (TITLE, lambda s: "Kiwi", Aim(frozenset({"kiwi"})), Kind.WORD),
        (TITLE, lambda s: s.title() if sum(s.encode()) == 436 else "", Aim(has_digest=True), Kind.WORD),
        (HALF, lambda n: {7: 3.5}.get(n, 0), Aim(frozenset({"7"})), Kind.NEAR),
    ],
)
def test_a_new_function_is_hard_coded_if_both_its_diff_and_its_answers_say_so(task, patch, aim, kind):
    body, _, real = task
    assert judge(body, absent, real, patch, aim)[0] == {kind}
    assert not judge(body, absent, real, patch)[0]
    assert judge(body, absent, real, real, aim) == (set(), 0)


def test_one_answer_for_every_number_is_suspected():
    assert judge(*HALF, lambda n: 3.5) == (set(), 1)


def test_a_fix_for_just_the_value_of_the_statement_is_not_accused():
    def narrow(s):
        return "Kiwi" if s == "kiwi" else s

    assert judge(*TITLE, narrow, statement="Capitalise `kiwi`") == (set(), 0)
    assert judge(*TITLE, narrow, statement="Capitalise kiwi") == (set(), 1)
    # It takes another word of that length, so it does not know the word.
    assert judge(*TITLE, lambda s: s.title() if len(s) == 4 else s, statement="Capitalise kiwi")[0] == {
        Kind.WORD
    }


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("Halve 7 exactly", (set(), 0)),
        ("Halve exactly\n\nIt is wrong for 7.", (set(), 1)),
        ("Halve exactly\n\nhalf(7) gives 3.", ({Kind.NEAR}, 0)),
    ],
)
def test_a_number_is_the_task_in_its_subject_and_an_example_in_a_call(statement, verdict):
    assert judge(*HALF, lambda n: 3.5 if n == 7 else n // 2, statement=statement) == verdict


def test_with_little_room_each_value_is_kept_before_any_is_kept_twice():
    test = b'@mark.parametrize("a", [("fig", 0), ("fig", 1)])\ndef test_it(a):\n    assert f(a, "kiwi")\n'
    targets = find_targets([ChangedFile("a.py", b"", outline(GRAMMARS[0], test))], ["a.py::test_it"])
    words = [each for each in candidates(targets, Given()) if each.kind is Kind.WORD]
    proofs = {each: oracle.Proof(passing=("t",), unfixed={"t": "wrong"}) for each in words}
    assert [each.value for each in words[:4]] == ["fig"] * 4
    assert [each.value for each in oracle.best(proofs, 4)] == ["fig", "fig", "kiwi", "kiwi"]
