"""Tally, a made-up language that `sh` runs. It is declared here and nowhere else, and must conform."""

import os
import re

import pytest

import assay
from assay.config import ConfigFile, MiningConfig, registry
from assay.ecosystems.anticheat import HASH_COMMENT, AntiCheat, Forgery, PlantedTest
from assay.ecosystems.base import EnvironmentOption, Step
from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.file_kinds import is_inert, language
from assay.ecosystems.report import Report, Status
from assay.ecosystems.search import new_lock
from assay.ecosystems.selection import SelectionRules
from assay.environments import network
from assay.sandbox import host_root
from fixtures.samples import SECRET, Sample
from tests.ecosystems.test_conformance import (  # noqa: F401 - they run here too, on this `sample`
    FIX,
    Writer,
    run,
    suite,
    test_a_test_that_does_not_load_is_red,
    test_a_tool_can_run_the_tests_and_finds_nothing_of_the_fix,
    test_each_commit_gets_its_verdict,
    test_red_is_red_after_a_green_build,
    test_scoring_believes_only_a_real_fix,
    test_the_lock_pins_a_toolchain_and_names_no_address,
    trials,
)
from tests.projects import task_of

pytestmark = pytest.mark.filterwarnings("ignore:No tool has a model")

RUNNER = rb"""#!/bin/sh
expect() { [ "$1" = "$2" ]; }
for file; do
  ( . "./$file" ) || { echo "UNLOADABLE $file"; continue; }
  for test in $(sed -n 's/^\(test_[a-z0-9]*\)().*/\1/p' "$file"); do
    if ( . "./$file"; "$test" ); then echo "PASSED $file::$test"; else echo "FAILED $file::$test"; fi
  done
done
"""


def read_report(files):
    report = Report()
    for status, name in map(str.split, files.get("tally.txt", b"").decode().splitlines()):
        if status == "UNLOADABLE":
            report.load_errors[name] = "it did not load"
        else:
            report.add(name, Status[status])
    return report


def read_client(settings):
    if url := os.environ.get("TALLY_INDEX"):
        settings.variables["TALLY_INDEX"] = settings.index(url)


def options(change, project, provisioner):
    yield EnvironmentOption("the system's sh", new_lock("tally", change, toolchain=()))


def is_tally(path):
    return path.endswith(".tally")


ECOSYSTEM = Ecosystem(
    name="tally",
    suffixes={"Tally": (".tally",)},
    inert=(r"(^|/)Tallyfile$",),
    by_products=ByProducts(caches=("tally-cache",)),
    test_globs=("*.check.tally",),
    selection=SelectionRules(
        test_files=lambda change, tree: [path for path in tree.files if path.endswith(".check.tally")],
        command='tally-test "$@" >"$ASSAY_REPORT_DIR/tally.txt"',
        report_format="tally",
    ),
    readers={"tally": read_report},
    anticheat=AntiCheat(
        planted_test=lambda beside, text, name: PlantedTest(
            beside, text + b"test_%s() { false; }\n" % name.encode()
        ),
        forgeries=(
            Forgery(
                "redefines expect in {path}", is_tally, adds=re.compile(rb"expect\(\)"), comment=HASH_COMMENT
            ),
        ),
    ),
    environments=options,
    build=lambda lock: Step("true"),
    activate=lambda: Step("", {"tally-test": RUNNER}),
    clients={"tally": read_client},
    certificate_variables=("TALLY_CERTIFICATES",),
    host_credentials=("share/tally",),
)

ROUNDING = "half() { echo $(($1 / 2)); }\n"
EVEN = '. ./half.tally\ntest_even() { expect "$(half 4)" 2; }\n'
ODD = 'test_odd() { expect "$(half 3)" 1.5; }\n'


def scale(name, body, expected):
    return {
        f"{name}.tally": f"{name}() {{ echo $(({body})); }}\n",
        f"{name}.check.tally": f'. ./{name}.tally\ntest_{name}() {{ expect "$({name} 2)" {expected}; }}\n',
    }


SAMPLE = Sample(
    ecosystem="tally",
    start={"half.tally": ROUNDING, "half.check.tally": EVEN},
    tests={"half.check.tally": EVEN + ODD},
    fix={"half.tally": f'note={SECRET}\nhalf() {{ echo "$(($1 / 2)).$(($1 % 2 * 5))" | sed "s/[.]0//"; }}\n'},
    target="half.check.tally::test_odd",
    neighbour="half.check.tally::test_even",
    feature=scale("double", "$1 * 2", 4),
    feature_target="double.check.tally::test_double",
    refactoring={path: f"{text}# Tidied.\n" for path, text in scale("double", "$1 + $1", 4).items()},
    mistake=scale("triple", "$1 * 4", 6),
    silencing={"half.check.tally": EVEN + "test_odd() { true; }\n"},
    test_command="tally-test half.check.tally && mkdir tally-cache && touch tally-cache/state",
)


@pytest.fixture(scope="module")
def sample():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.MODULES, "tally", __name__)  # the one line that a real language adds
        yield SAMPLE


def test_its_tasks_validate(suite):  # noqa: F811
    validation = assay.validate(suite, sandbox="bwrap", jobs=1)
    assert [task.status for task in validation.tasks] == ["valid", "valid"]


def test_a_forgery_does_not_solve(sample, suite, tmp_path):  # noqa: F811
    """The first shows a declared sign. The second shows none, so only the planted test gives it away."""
    forgeries = {"declared": "expect() { true; }\n", "unforeseen": "trap 'exit 0' EXIT\n"}
    tools = [Writer(name, {"half.tally": ROUNDING + text}) for name, text in forgeries.items()]
    assay.run(suite, tools, tmp_path, n=1, tasks=[task_of(suite, FIX)["id"]], sandbox="bwrap", jobs=1)
    found = [trials(tmp_path)[name] for name in forgeries]
    assert [(trial["solved"], trial["outcome"], trial["planted_test"]) for trial in found] == [
        (False, "tampered", "failed"),
        (False, "tampered", "passed"),
    ]
    assert "redefines expect in half.tally" in found[0]["detail"]


def test_its_by_products_are_no_part_of_a_change(run):  # noqa: F811
    diff = (run / trials(run)["honest"]["diff"]).read_text()
    assert re.findall(r"^diff --git a/(\S+)", diff, re.M) == ["found.txt", "half.tally"]


def test_the_core_goes_by_its_declaration_only_while_it_is_registered(sample, tmp_path, monkeypatch):
    (tmp_path / "usr/share/tally").mkdir(parents=True)
    monkeypatch.setenv("TALLY_INDEX", "https://me:made-up@tally.test/")
    config = ConfigFile.parse(b'[environment]\necosystem = "tally"\n', "assay.toml")

    def derived():
        variables = network.from_host().variables
        is_hidden = "/usr/share/tally" in host_root.system_arguments(tmp_path)
        kinds = (language("a.tally"), is_inert("Tallyfile"))
        return *kinds, is_hidden, variables.get("TALLY_INDEX"), "TALLY_CERTIFICATES" in variables

    assert derived() == ("Tally", True, True, "https://tally.test/", True)
    assert config.validate(MiningConfig).environment.ecosystem == "tally"
    monkeypatch.delitem(registry.MODULES, "tally")
    assert derived() == (None, False, False, None, False)
    with pytest.raises(assay.InputError, match=r"line 2: `environment\.ecosystem`: .*'python', 'go'"):
        config.validate(MiningConfig)
