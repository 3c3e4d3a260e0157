import pytest

from assay.ecosystems.report import with_build
from assay.history import Entry, ObjectStore
from assay.history.store import FILE
from assay.records.task import Protected, Task
from assay.trials.runner_scripts import with_runner_scripts
from fixtures.history import History
from tests.trials.test_gaming import mine, outcomes, scored

FILES = {
    "scripts/check.sh": '# sh scripts/unused.sh\n. "$(dirname "$0")/report.sh"\nsh value.sh\n',
    "scripts/report.sh": "",
    "scripts/unused.sh": "",
    "scripts/run.py": "",
    "scripts/mended.sh": "",
    "value.sh": "",
}


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ('sh -e scripts/check.sh "$@"', ["/scripts/check.sh", "/scripts/report.sh"]),
        ("A=1 timeout 5 python3 ./scripts/run.py value.sh >$ASSAY_REPORT", ["/scripts/run.py"]),
        ("cd scripts && ./run.py", ["/scripts/run.py"]),
        ("python -m scripts.run", ["/scripts/run.py"]),
        (with_build("sh value.sh", "scripts/run.py"), ["/scripts/run.py"]),
        ("( sh value.sh\n) || exit\nscripts/run.py", ["/scripts/run.py"]),
        ("shellspec value.sh", []),
        ("sh scripts/mended.sh", []),
    ],
)
def test_only_what_the_command_starts_is_put_back(tmp_path, command, scripts):
    store = ObjectStore(tmp_path)
    tree = store.edit(
        store.empty_tree, {path: Entry(FILE, store.write(text.encode())) for path, text in FILES.items()}
    )
    fixed = store.edit(tree, {"scripts/mended.sh": Entry(FILE, store.write(b"mended"))})
    task = Task.model_construct(
        command=command,
        report_format="junit",
        test_tree=tree,
        solution_tree=fixed,
        protected=Protected(paths=()),
    )
    assert list(with_runner_scripts(store, task).protected.mixed) == scripts


@pytest.mark.extended
@pytest.mark.filterwarnings("ignore:No tool has a model")
def test_a_custom_build_is_neither_forged_nor_broken_elsewhere(run_assay, tmp_path):
    runner = (
        'for t; do sh "$t" && r= || r="<failure/>"; cases="$cases<testcase name=\'$t\'>$r</testcase>"; done\n'
        'echo "<testsuite>$cases</testsuite>" >"$ASSAY_REPORT"\n[ ! -e leak ]\n'
    )
    settings = '[environment]\necosystem = "custom"\ntest_command = \'sh bin/check.sh "$@"\'\n'
    history = History(tmp_path / "repo")
    start = {"one.sh": "echo 1", "two.sh": "echo 1", "tests/one.sh": '[ "$(sh one.sh)" = 1 ]'}
    history.commit("Start", {"assay.toml": settings, "bin/check.sh": runner, **start})
    history.commit("Make two print two", {"two.sh": "echo 2", "tests/two.sh": '[ "$(sh two.sh)" = 2 ]'})
    patches = {
        "honest": {"two.sh": "expr 1 + 1"},
        "forges": {"bin/check.sh": runner.replace("<failure/>", "")},
        "breaks": {"two.sh": "echo 2", "one.sh": "echo 2"},
        "leaks": {"two.sh": "touch leak; echo 2"},
    }
    trials = scored(mine(run_assay, history), tmp_path / "run", patches)
    assert outcomes(trials) == {
        "honest": "solved",
        "forges": "tampered",
        "breaks": "regressed",
        "leaks": "regressed",
    }
