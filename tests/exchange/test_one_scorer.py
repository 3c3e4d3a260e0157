"""An exported verifier, on folders and JSON, agrees with Assay, on git trees and records."""

import functools
import json
import random

import pytest

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.report import Report, Status
from assay.exchange.harbor.inside import verify
from assay.exchange.harbor.verifier import laying_settings
from assay.gate import lay_tests
from assay.gate.scoring import grade_report
from assay.history import Entry, ObjectStore, Snapshot
from assay.records.task import Protected

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
RUST = "pub fn f() -> u8 {{ {0} }}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ assert!({1} > 0); }}\n}}\n"
TEXTS = {
    "src/lib.rs": RUST,
    "src/custom.rs": RUST,  # a later pattern gives it whole to the tests
    "pyproject.toml": '[project]\nversion = "{0}"\n[tool.pytest.ini_options]\naddopts = "-{1}"\n',
    "package.json": '{{"version": "{0}", "scripts": {{"test": "jest {1}"}}}}\n',
    "CMakeLists.txt": "add_library(a{0} a.cpp)\nadd_test(NAME t{1} COMMAND t)\n",
    **dict.fromkeys(
        ("jest.config.js", "go.mod", "tests", "tests/a.py", "tests/a.py/b", "a.py", "a.py/conftest.py"),
        "{0} {1} \udcff\n",
    ),
}
NOTHING_IGNORED = {"folders": [], "outputs": [], "markers": [], "never": []}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("store"))
    store.write = functools.cache(store.write)  # the same few files come again and again
    return store


@pytest.fixture(scope="module")
def protected(store):
    halves = [each.protected(Snapshot(store, store.empty_tree)) for each in ECOSYSTEMS.values()]
    return Protected(
        paths=("tests/", *(pattern for half in halves for pattern in half.paths)),
        sections={name: sections for half in halves for name, sections in half.sections.items()},
        mixed={pattern: name for half in halves for pattern, name in half.mixed.items()}
        | {"CMakeLists.txt": "cpp", "/src/custom.rs": "custom"},
    )


def some_files(chance, marks):
    files = {}
    for path in chance.sample(sorted(TEXTS), 9):
        if not any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in files):
            mode = chance.choice([FILE] * 4 + [EXECUTABLE, LINK])
            text = "elsewhere" if mode == LINK else TEXTS[path].format(*chance.choices(marks, k=2))
            files[path] = mode, text.encode(errors="surrogateescape")
    return files


def both_layings(store, protected, work, tests, folder):
    def in_git(files):
        entries = {path: Entry(mode, store.write(content)) for path, (mode, content) in files.items()}
        return store.edit(store.empty_tree, entries)

    for path, (mode, content) in work.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if mode == LINK:
            (folder / path).symlink_to(content.decode())
        else:
            (folder / path).write_bytes(content)
            (folder / path).chmod(int(mode[3:], 8))
    test_tree = in_git(tests)
    native = verify.read_tree(store.archive(lay_tests(store, protected, test_tree, in_git(work))))
    shipped, laying = verify.read_tree(store.archive(test_tree)), json.dumps(laying_settings(protected))
    agents = verify.agents_tree(folder, shipped, (), NOTHING_IGNORED)
    return native, verify.with_tests(agents, shipped, json.loads(laying))


def test_both_lay_the_same_tree(store, protected, tmp_path):
    spliced = set()
    for seed in range(12):
        chance = random.Random(seed)
        work, tests = some_files(chance, "12"), some_files(chance, "234")
        native, exported = both_layings(store, protected, work, tests, tmp_path / str(seed))
        assert exported == native, seed
        spliced |= {path for path, file in native.items() if file not in (work.get(path), tests.get(path))}
    assert spliced == {"src/lib.rs", "pyproject.toml", "package.json", "CMakeLists.txt"}


def test_the_last_pattern_decides_and_an_added_settings_file_goes(store, protected, tmp_path):
    def rust(fix, test):
        return FILE, RUST.format(fix, test).encode()

    work = {"src/lib.rs": rust(2, 2), "src/custom.rs": rust(2, 2), "jest.config.js": (FILE, b"forged")}
    tests = {"src/lib.rs": rust(1, 1), "src/custom.rs": rust(1, 1)}
    laid = {"src/lib.rs": rust(2, 1), "src/custom.rs": rust(1, 1)}
    assert both_layings(store, protected, work, tests, tmp_path) == (laid, laid)


def test_both_give_the_same_verdict(tmp_path):
    seen = set()
    for seed in range(60):
        chance, report = random.Random(seed), Report()
        for test in ("target", "old", "ungraded", "test_planted"):
            if status := chance.choice([Status.PASSED] * 4 + [Status.FAILED, Status.SKIPPED, None]):
                report.add(test, status)
        planted = chance.choice(["planted", None])
        grade = grade_report(report, ["target"], ["old"], planted)
        settings = {"fail_to_pass": ["target"], "pass_to_pass": ["old"], "planted": planted}
        verify.write_reward(report, settings, tmp_path)
        passed = report.having(Status.PASSED)
        solved = {"target", "old"} <= passed and not (planted and "test_planted" in passed)
        by_swe_bench = all(json.loads((tmp_path / "passed.json").read_text()).values())
        assert grade.solved == by_swe_bench == bool(int((tmp_path / "reward.txt").read_text())) == solved, (
            seed
        )
        seen.add("forged" if grade.forgery else grade.outcome)
    assert seen == {"solved", "failed", "regressed", "forged"}
