"""What is inferred from a Rust project's files. No toolchain is needed."""

import pytest

from assay.config import MiningConfig
from assay.ecosystems.rust import features, releases, selection
from assay.ecosystems.rust.resolver import read_lock
from assay.history import open_repository, walk
from assay.mining.split import split_change
from assay.mining.triage import Triage
from assay.records.suite import Selection
from assay.records.verdict import Reason
from fixtures.history import History

PACKAGE = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
TEST = "#[test]\nfn works() {}\n"
FIX = {"src/fix.rs": "pub fn fix() {}\n"}


@pytest.fixture
def change(tmp_path, cache):
    """The subject of a commit of March 2024, when Rust 1.76 was the newest."""
    history = History(tmp_path / "repo")
    history.commit("Start", {"Cargo.toml": PACKAGE, "src/lib.rs": "mod fix;\n"})
    with open_repository(str(history.folder), cache) as repository:

        def commit(before, files):
            history.commit("Before", before)
            revision = history.commit("Change", {**FIX, **files})
            made = next(iter(walk(repository.store.git, revision, Selection(limit=1))))
            triage = Triage(repository, revision, MiningConfig())
            settings = triage.settings(made)
            return split_change(repository, made, triage.protected(settings), settings).view

        yield commit


SELECTIONS = {
    "a helper runs the crates that declare it": (
        {"tests/a.rs": f"mod common;\n{TEST}", "tests/b.rs": TEST}, {"tests/common/mod.rs": ""}, "tests/a.rs",
    ),
    "data runs the tests that name it": (
        {"tests/a.rs": f"// cases\n{TEST}", "tests/b.rs": TEST}, {"tests/cases/1.rs": "fn main() {}"}, "tests/a.rs",
    ),
    "modules that a macro finds": ({"tests/it/main.rs": "automod::dir!();"}, {"tests/it/a.rs": TEST}, "tests/it/a.rs"),
    "tests that a macro writes": (
        {"tests/all.rs": "mod a;\n", "Cargo.toml": f'{PACKAGE}autotests = false\n[[test]]\nname = "all"\n'},
        {"tests/a.rs": "cli_test!(one, 1);\n"},
        "tests/a.rs",
    ),
    "a module under another name": (
        {"src/lib.rs": '#[cfg(test)]\n#[path = "b.rs"]\nmod a;\n'}, {"src/b.rs": TEST}, "src/lib.rs",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("before", "files", "expected"), SELECTIONS.values(), ids=SELECTIONS)
def test_selection(change, before, files, expected):
    assert selection.RULES.select(change(before, files), everything=False).selection == (expected,)


def test_a_build_without_cargo_is_our_gap(change):
    subject = change({"Cargo.toml": None}, {"tests/a.rs": TEST})
    assert selection.RULES.select(subject, everything=False).reason is Reason.UNSUPPORTED_LANGUAGE


@pytest.mark.parametrize(
    ("files", "minor"),
    [
        ({"README.md": ""}, 75),
        ({"Cargo.toml": f'{PACKAGE}rust-version = "1.60"\n'}, 71),
        (
            {
                "Cargo.toml": f'{PACKAGE}rust-version.workspace = true\n[workspace.package]\nrust-version = "1.76"\n'
            },
            76,
        ),
        ({"rust-toolchain.toml": '[toolchain]\nchannel = "1.70.0"\n'}, 70),
        ({"rust-toolchain": "nightly-2023-06-20\n"}, 72),
    ],
)
def test_the_first_release(change, files, minor):
    assert releases.choices(change(files, {"tests/a.rs": TEST}), "")[0] == minor


def test_features_that_need_nightly_stay_off(change):
    before = {
        "Cargo.toml": f'{PACKAGE}[features]\nwanted = []\nidle = []\nsimd = []\nfast = ["simd"]\n',
        "src/lib.rs": '#![cfg_attr(feature = "simd", feature(portable_simd))]\n',
    }
    test = f'#![cfg(all(a_unstable, any(feature = "wanted", feature = "fast")))]\n{TEST}'
    subject = change(before, {"tests/a.rs": test})
    assert features.needed(subject, "") == {"wanted"}
    assert features.usable(subject, "") == {"wanted", "idle"}
    assert features.opt_ins(subject, "") == ["a_unstable"]


def test_the_oldest_lock_format_keeps_its_hashes():
    source = "registry+https://example.invalid/rust-lang/index"
    text = (
        f'[[package]]\nname = "own"\nversion = "1.0.0"\n[[package]]\nname = "b"\nversion = "2.0.0"\n'
        f'source = "{source}"\n[metadata]\n"checksum b 2.0.0 ({source})" = "00ff"\n'
    )
    assert [(each.name, each.hashes, each.url) for each in read_lock(text)] == [("b", ("sha256:00ff",), None)]
