"""The environments that each language tries, in order, after each kind of problem. Nothing is downloaded."""

import re
import tomllib
from pathlib import Path

import pytest

from assay.config import EnvironmentSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView, EnvironmentProblem, Failure, FailureStage
from assay.ecosystems.search import next_option
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.lock import CondaPackage
from assay.records.verdict import Reason

RECORDED = tomllib.loads(Path(__file__).with_name("environment_order.toml").read_text())


class NoIndex:
    """A provisioner with every toolchain and no package. An option is described whether it locks or not."""

    def toolchain(self, specs):
        found = (re.match(r"(\S+) ?\D*(\d+(?:\.\d+)*)?", spec).groups("1") for spec in specs)
        return tuple(CondaPackage.model_construct(name=name, version=version) for name, version in found)

    def remember(self, key, work):
        return Failure(Reason.RESOLVE_FAILED, "there is no index")


def tried(case, trees):
    project = RECORDED["projects"][case["project"]]
    parent, commit = trees[case["project"]]
    settings = EnvironmentSettings(**case.get("settings", {}))
    change = ChangeView(
        parent, commit, "2024-05-20", case.get("message", ""), None, (), (), (), lambda path: False, settings
    )
    ecosystem = ECOSYSTEMS[case["project"].split("-")[0]]
    options = ecosystem.environments(change, project.get("folder", ""), NoIndex())
    found, option = [], next(options)
    while option:
        stage, _, log = case["problems"][: len(found) + 1][-1].partition(": ")
        found.append(option.description)
        needs = tuple(filter(None, [ecosystem.need(log, change)]))
        option = next_option(options, EnvironmentProblem(FailureStage[stage], log, needs))
    return found


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    """The parent and the commit of each project."""
    store = ObjectStore(tmp_path_factory.mktemp("store"))

    def tree(files):
        entries = {path: Entry(FILE, store.write(text.encode())) for path, text in files.items()}
        return Snapshot(store, store.edit(store.empty_tree, entries))

    return {
        name: (tree(project["files"] | project.get("parent", {})), tree(project["files"]))
        for name, project in RECORDED["projects"].items()
    }


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: f"{case['project']}-{case['problems']}")
def test_the_order_of_options(case, trees):
    assert tried(case, trees) == case["options"]


def test_every_stage_of_every_language_is_recorded():
    recorded = {(case["project"], case["problems"][0].partition(":")[0]) for case in RECORDED["cases"]}
    languages = ("python", "go", "javascript", "rust", "java", "cpp")
    assert recorded >= {(language, stage.name) for language in languages for stage in FailureStage}
