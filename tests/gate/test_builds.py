"""What builds hand to one another, in a made-up language whose compiler says what it was handed."""

import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from assay.config import registry
from assay.ecosystems import custom, python
from assay.ecosystems.base import WARM, Step
from assay.ecosystems.scripts import list_products
from assay.environments import Environment, Environments
from assay.errors import SandboxError
from assay.gate import Checker
from assay.gate.work_trees import Staged
from assay.history import Entry, open_repository
from assay.history.store import FILE
from assay.records.lock import Lock
from assay.records.sandbox import Limits
from assay.records.task import CheckPlan, Protected
from assay.sandbox import OUT, STATE, WORK, Archive, ArchiveFile, Job, open_sandbox
from fixtures.history import History

BULK_MB = 48
LIMITS = Limits(seconds=600, memory_mb=1024, cpus=1, processes=64, disk_mb=512, output_mb=1)
COMPILE = f"""\
mkdir {STATE}/built && ls {WARM} >{STATE}/built/handed
head -c "$BULK" /dev/zero | tee "{WARM}/$(cat source)" >{STATE}/built/program
{list_products(f"{STATE}/built")}"""
COMPLAIN = "cat source /proc/sys/kernel/random/uuid; exit 1"


def install(plan, snapshot):
    if ":" in snapshot.text("source"):
        return Step(COMPLAIN, reuse_key="the same native code")
    return Step(COMPILE, compiles=True, warm_fits_any_packages=True)


ECOSYSTEM = replace(
    custom.ECOSYSTEM,
    name="bulky",
    install=install,
    lasting_install_failure=python.ECOSYSTEM.lasting_install_failure,
)
ENVIRONMENT = Environment(Lock(ecosystem="bulky", platform="any"), "first", ())


class Project:
    def __init__(self, cache, sandbox, store):
        self.store, self.checker, self.bulk = store, Checker(cache, sandbox, store), 1

    def tree(self, source):
        return self.store.edit(
            self.store.empty_tree, {"source": Entry(FILE, self.store.write(source.encode()))}
        )

    @property
    def plan(self):
        return CheckPlan(
            environment="",
            test_tree=self.store.empty_tree,
            protected=Protected(paths=()),
            selection=(),
            command=f"wc -c <{STATE}/built/program; cat {STATE}/built/handed; ls {WARM} 2>/dev/null",
            report_format="junit",
            variables={"BULK": str(self.bulk)},
            limits=LIMITS,
        )

    def handed(self, source, environment=ENVIRONMENT, trusted=True):
        """The sources whose builds had left something for this one."""
        size, *names = self.checker.check(self.plan, environment, self.tree(source), trusted).log.split()
        assert int(size) == self.bulk
        return names


@pytest.fixture
def project(cache, sandbox_kind, tmp_path, monkeypatch):
    monkeypatch.setitem(registry.MODULES, "bulky", __name__)
    History(tmp_path / "repo").commit("Start", {"source": ""})
    with (
        open_sandbox(cache, sandbox_kind) as sandbox,
        open_repository(str(tmp_path / "repo"), cache) as opened,
    ):
        yield Project(cache, sandbox, opened.store)


def test_large_caches_and_products_are_not_held_in_memory(project):
    project.bulk = BULK_MB << 20
    project.handed("first")  # and all that is imported on the way
    tracemalloc.start()
    try:
        assert project.handed("second") == ["first"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < project.bulk / 4


def test_a_tools_build_is_handed_nothing_of_the_fix_and_leaves_nothing(project, cache):
    project.handed("fix")
    start = project.tree("start")
    staged = Staged(None, (Archive(WORK, project.store.archive(start)),), "")
    isolated = project.checker.isolate(project.plan, ENVIRONMENT, start, staged)
    before = set(cache.scratch.glob("*.tar"))
    assert project.handed("attempt", isolated, trusted=False) == ["start"]
    assert set(cache.scratch.glob("*.tar")) == before
    assert project.handed("next") == ["fix"]


def test_of_jobs_that_start_together_only_one_builds_from_nothing(project):
    def build(name):
        return project.handed(name, replace(ENVIRONMENT, key=name))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, "abcd")).count([]) == 1


@pytest.mark.parametrize("sandbox_kind", ["bwrap"])
@pytest.mark.parametrize(
    ("complaint", "builds"),
    [
        ("src/fast.c:1:10: fatal error: gone.h: No such file or directory", 2),
        ("build/__native.c:1:10: error: made from a module", 4),
        ("gcc: fatal error: Killed signal terminated program cc1", 4),
    ],
)
def test_a_compilers_complaint_of_two_trees_stands_for_all_with_their_inputs(project, complaint, builds):
    trees = [project.tree(f"{complaint}\n{number}\n") for number in range(4)]
    checks = [project.checker.check(project.plan, ENVIRONMENT, tree) for tree in trees]
    assert not any(checked.installed for checked in checks)
    assert len({checked.log for checked in checks}) == builds


def test_a_toolchain_is_finished_from_its_own_files(cache, sandbox_kind, tmp_path):
    (tmp_path / "shipped").write_text("text")
    with open_sandbox(cache, sandbox_kind) as sandbox:
        Environments(cache, sandbox)._finish(tmp_path, Step(f"cp shipped {OUT}/made"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"shipped": "text", "made": "text"}


def test_an_input_that_cannot_be_read_is_our_fault(cache):
    class Vanishing(ArchiveFile):
        def __len__(self):
            return 10240

    job = Job("true", LIMITS, inputs=(Archive(WORK, Vanishing(cache.scratch / "gone.tar")),))
    with open_sandbox(cache, "bwrap") as sandbox, pytest.raises(SandboxError, match="cannot be read"):
        sandbox.run(job, io.BytesIO())
