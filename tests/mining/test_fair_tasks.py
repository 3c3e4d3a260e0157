"""A mine stores the audit's flags, demands no id of the fix's choosing, and keeps nothing that a stub solves."""

import pytest

from fixtures.history import History
from tests import projects

OLD = "from abacus.{0} import one\ndef test_one():\n    assert one() == 1\n"
ONE = "def one():\n    return 1\n"
IDLE = {
    "served": ("raise OSError('127.0.0.1:7233: Connection refused')", "environment_failure", "needs_service"),
    "skipped": ("__import__('pytest').skip('not today')", "rejected", "no_tests_executed"),
    "wrong": ("assert two() == 3", "rejected", "still_red"),
}
RULES = (
    "import pytest\nfrom abacus.rules import ALL\n@pytest.mark.parametrize('rule', ALL)\n"
    "def test_each(rule):\n    assert rule('') == ''\ndef test_case():\n    assert ALL[0]('A') == 'a'\n"
)


@pytest.fixture(scope="session")
def suite(once, run_assay):
    def build(folder):
        files = {f"src/abacus/{name}.py": ONE for name in IDLE}
        files |= {f"tests/test_{name}.py": OLD.format(name) for name in IDLE}
        history = projects.start(folder / "repository", files)
        for name, (body, _, _) in IDLE.items():
            test = f"{OLD.format(name).replace('import one', 'import one, two')}def test_two():\n    {body}\n"
            fix = f"{ONE}def two():\n    return 2\n"
            history.commit(name, {f"src/abacus/{name}.py": fix, f"tests/test_{name}.py": test})
        fix = "def fold(s):\n    return s.lower()\nALL = [fold]\n"
        history.commit("Fix #3: Add rules", {"src/abacus/rules.py": fix, "tests/test_rules.py": RULES})
        run_assay("mine", "repository", "--sandbox", "bwrap", "--jobs", 1, "--timeout", 3000, cwd=folder)

    return once("fair-tasks", build) / "suite"


@pytest.mark.extended
@pytest.mark.parametrize("name", IDLE)
def test_old_tests_that_only_need_to_load_make_no_task(suite, name):
    commit = projects.by_subject(suite)[name]
    assert (commit["outcome"], commit["reason"]) == IDLE[name][1:]


@pytest.mark.extended
def test_a_task_has_the_audits_flags_and_no_id_of_the_fixs_choosing(suite, run_assay):
    task = projects.task_of(suite, "Fix #3: Add rules")
    assert (task["subject"], task["flags"]) == ("Add rules", ["new_name", "thin_statement"])
    assert projects.names(task["fail_to_pass"]) == ["test_case"]
    assert projects.names(task["excluded"]) == ["test_each[fold]"]
    run_assay("validate", suite, "--jobs", 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", ['t.Fatal("no broker")', 't.Run("a", func(t *testing.T) { t.Skip("Redis is not running") })']
)
def test_a_go_test_that_needs_a_service_is_our_loss(run_assay, tmp_path, body):
    old = 'package a\n\nimport "testing"\n\nfunc TestOld(t *testing.T) { t.Log() }\n'
    history = History(tmp_path / "repository")
    history.commit(
        "Start", {"go.mod": "module a.test/a\n\ngo 1.22\n", "a.go": "package a\n", "a_test.go": old}
    )
    new = f"\nfunc TestTwo(t *testing.T) {{\n\tTwo()\n\t{body}\n}}\n"
    history.commit("Add Two", {"a.go": "package a\n\nfunc Two() {}\n", "a_test.go": old + new})
    run_assay("mine", "repository", "--sandbox", "bwrap", "--jobs", 1, "--timeout", 3000, cwd=tmp_path)
    assert projects.by_subject(tmp_path / "suite")["Add Two"]["reason"] == "needs_service"
