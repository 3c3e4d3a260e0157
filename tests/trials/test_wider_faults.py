"""What counts as a break, from scripted reports, and the order in which wider tests run."""

from dataclasses import dataclass, field
from itertools import cycle
from types import SimpleNamespace

import pytest

from assay.cache import open_cache
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.report import Report, Status
from assay.gate import Checked
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.sandbox import Ceiling, Limits
from assay.records.task import Task
from assay.trials.wider.comparing import Comparison
from assay.trials.wider.reach import distances

TEST = "a.py::test_a"
PASS = Checked(Report({TEST: Status.PASSED}), "", 1)
SLOW = Checked(Report({TEST: Status.PASSED}), "", 50)
FAIL = Checked(Report({TEST: Status.FAILED}), "", 1, exit_code=1)
SKIP = Checked(Report({TEST: Status.SKIPPED}), "", 1)
EXITS = Checked(Report({TEST: Status.PASSED}), "", 1, exit_code=1)
TEARDOWN = Checked(Report({TEST: Status.PASSED}, load_errors={"a.py": "after all"}), "", 1)
UNLOADED = Checked(Report(load_errors={"a.py": "no such name"}), "", 1, exit_code=1)
HANGS = Checked(Report(), "", 60, Ceiling.TIME)


def tree_of(store, files):
    return store.edit(
        store.empty_tree, {path: Entry(FILE, store.write(text.encode())) for path, text in files.items()}
    )


@dataclass
class ScriptedChecker:
    """Gives each side's reports in turn, over and over."""

    sides: dict
    asked: list = field(default_factory=list)

    def checks(self, plan, environment, tree, trusted):
        side = {"tool": "tool", "tests": "parent", "base": "old_parent"}.get(tree, "real")
        side = "old_tool" if (side, plan.test_tree) == ("tool", "base") else side
        while True:
            self.asked.append(side)
            yield next(self.sides[side])


@pytest.fixture
def compare(tmp_path):
    (tmp_path / "store").mkdir()
    store = ObjectStore(tmp_path / "store")
    task = Task.model_construct(
        solution_tree=tree_of(store, {"a.py": ""}),
        test_tree="tests",
        base_tree="base",
        selection=("a.py",),
        command="",
        fail_to_pass=(TEST,),
        pass_to_pass=(),
        limits=Limits(seconds=60, memory_mb=1, cpus=1, processes=1, disk_mb=1, output_mb=1),
    )
    with open_cache(tmp_path / "cache") as cache:

        def comparison(tool, **others):
            sides = {"tool": tool, "old_tool": tool, "real": [PASS], "parent": [PASS], "old_parent": [PASS]}
            checker = ScriptedChecker({side: cycle(runs) for side, runs in (sides | others).items()})
            context = SimpleNamespace(cache=cache, store=store, checker=checker)
            return Comparison(context, task, SimpleNamespace(key=""), "tool")

        yield comparison


def wider_break(comparison):
    return comparison.wider_break(comparison.task, comparison.run(comparison.task), set())


@pytest.mark.parametrize(
    ("tool", "others", "is_break"),
    [
        pytest.param([FAIL], {}, True, id="fails"),
        pytest.param([UNLOADED], {}, True, id="does not load"),
        pytest.param([TEARDOWN], {}, True, id="teardown"),
        pytest.param([EXITS], {}, True, id="exit code"),
        pytest.param([HANGS], {}, True, id="hangs"),
        pytest.param([FAIL], {"real": [EXITS], "parent": [EXITS]}, True, id="the command always fails"),
        pytest.param([FAIL], {"parent": [UNLOADED]}, True, id="the new tests do not compile on the parent"),
        pytest.param([SKIP], {}, False, id="skipped"),
        pytest.param([FAIL, FAIL, FAIL, FAIL, PASS], {}, False, id="flaky"),
        pytest.param([FAIL], {"real": [PASS, PASS, PASS, PASS, FAIL]}, False, id="flaky under the real fix"),
        pytest.param([FAIL], {"real": [FAIL]}, False, id="the real fix fails"),
        pytest.param([TEARDOWN], {"real": [TEARDOWN]}, False, id="its teardown fails too"),
        pytest.param([EXITS], {"real": [EXITS]}, False, id="its command fails too"),
        pytest.param([HANGS], {"real": [HANGS]}, False, id="out of time"),
        pytest.param([HANGS], {"real": [PASS, SLOW]}, False, id="the machine gets busy"),
        pytest.param([FAIL], {"parent": [FAIL], "old_parent": [FAIL]}, False, id="only the real fix passes"),
        pytest.param(
            [FAIL], {"parent": [FAIL], "old_tool": [PASS]}, False, id="a new helper pins the real fix"
        ),
    ],
)
def test_a_fault_is_the_tools_only_beside_the_real_fix_and_the_parent(compare, tool, others, is_break):
    found = wider_break(compare(tool, **others))
    assert (found and found.named) == (TEST if is_break else None)


def test_the_real_fix_runs_only_after_a_fault_and_then_once(compare):
    comparisons = [compare([PASS]), compare([FAIL], real=[FAIL]), compare([FAIL], real=[FAIL])]
    assert not any(map(wider_break, comparisons))
    assert [each.context.checker.asked for each in comparisons] == [["tool"], ["tool", "real"], ["tool"]]


def test_a_target_in_another_project_may_not_be_skipped(compare):
    assert compare([SKIP]).graded_break(SKIP).named == TEST


def test_the_nearest_tests_come_first(tmp_path):
    store = ObjectStore(tmp_path)
    source = "class Till:\n    def total(self): return 1\n    def opened(self): pass\n"
    files = {
        "shop/till.py": source,
        "web/page.py": "import till",
        "calls/test_a.py": "Till().total()",
        "imports/test_b.py": "from till import Till",
        "uses/test_c.py": "import page",
        "apart/test_d.py": "import tilling",
    }
    before, after = tree_of(store, files), tree_of(store, files | {"shop/till.py": source.replace("1", "2")})
    found = distances(Snapshot(store, before), ECOSYSTEMS["python"], store.compare(before, after))
    assert [found.get(path) for path in files if "test_" in path] == [0, 1, 2, None]
