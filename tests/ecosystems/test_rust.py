"""A workspace with most of what makes Rust awkward, mined with the real cargo."""

import pytest

from assay.gate.work_trees import LARGE_TREE_FILES
from fixtures.history import History
from tests.projects import task_of

pytestmark = pytest.mark.extended

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
APP = f"""{PACKAGE.format("app")}
[dependencies]
base = {{ path = "../base" }}

[features]
extra = []

[[test]]
name = "plain"
harness = false
"""
BUILD_SCRIPT = """fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    std::fs::copy("limit.txt", out + "/limit.rs").unwrap();
    println!("cargo:rerun-if-changed=limit.txt");
}
"""
START = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n',
    "crates/base/Cargo.toml": PACKAGE.format("base"),
    "crates/base/build.rs": BUILD_SCRIPT,
    "crates/base/limit.txt": "1",
    "crates/base/src/lib.rs": 'pub const LIMIT: u8 = include!(concat!(env!("OUT_DIR"), "/limit.rs"));\n',
    "crates/app/Cargo.toml": APP,
    "crates/app/src/lib.rs": '#![deny(warnings)]\n#[cfg(feature = "extra")]\npub mod gated;\n',
    "crates/app/src/gated.rs": "pub fn value() -> u8 { 1 }\n",
    "crates/app/src/main.rs": 'fn main() { print!("{}", base::LIMIT) }\n',
    "crates/app/tests/plain.rs": "fn main() {}\n",
    # So many that the sandbox gets an older copy with changes, where a file put back has its old time.
    **{f"filler/{number}": "" for number in range(LARGE_TREE_FILES)},
}
CRASHES = """use std::process::{abort, exit, Command};
#[test] fn a_first() { assert!(Command::new("printf").arg("no newline").status().is_ok()) }
#[test] fn b_aborts() { if base::LIMIT < 2 { abort() } }
#[test] fn c_exits() { if base::LIMIT < 2 { exit(0) } }
#[test] fn d_runs_the_program() {
    assert_eq!(Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap().stdout, b"2");
}
#[test] #[ignore] fn e_ignored() {}
#[test] fn f_has_the_variables() { assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "app") }
"""
RAISE = {
    "crates/base/limit.txt": "2",
    "crates/app/tests/it/main.rs": "mod crashes;\n",
    "crates/app/tests/it/crashes.rs": CRASHES,
    "crates/app/tests/plain.rs": "fn main() { assert_eq!(base::LIMIT, 2) }\n",
    "crates/app/tests/sized.rs": "const _: [(); 2] = [(); base::LIMIT as usize];\n#[test] fn compiles() {}\n",
}
CHECKS = """fn unused() {}
pub fn wanted() -> u8 { 2 }
#[test] fn is_two() { assert_eq!(super::value(), wanted()) }
"""
GATED = {
    "crates/app/src/gated.rs": "pub fn value() -> u8 { 2 }\n#[cfg(test)]\nmod checks;\n",
    "crates/app/src/gated/checks.rs": CHECKS,
}


@pytest.fixture(scope="module")
def suite(once, run_assay):
    def mine(folder):
        history = History(folder / "repo")
        history.commit("Start", START)
        history.commit("Mend a feature", GATED)
        history.commit("Raise the limit", RAISE)
        run_assay("mine", folder / "repo", "--out", folder / "suite", "--sandbox", "bwrap", "--jobs", 1)

    return once("rust-cases", mine) / "suite"


def test_a_crash_or_a_crate_that_does_not_compile_costs_only_its_own_tests(suite):
    task = task_of(suite, "Raise the limit")
    assert task["project"] == "crates/app"
    assert task["fail_to_pass"] == [
        "tests/it/main.rs::crashes::b_aborts",
        "tests/it/main.rs::crashes::c_exits",
        "tests/it/main.rs::crashes::d_runs_the_program",
        "tests/plain.rs::main",
        "tests/sized.rs::compiles",
    ]
    assert task["pass_to_pass"] == [
        "tests/it/main.rs::crashes::a_first",
        "tests/it/main.rs::crashes::f_has_the_variables",
    ]


def test_a_module_of_tests_in_its_own_file_and_behind_a_feature(suite):
    """It is mined second, so it is red only if the newer build's products are not taken for fresh."""
    task = task_of(suite, "Mend a feature")
    assert (task["fail_to_pass"], task["red_by"]) == (["src/lib.rs::gated::checks::is_two"], "assertion")
    assert task["variables"] == {"ASSAY_CARGO_FEATURES": "extra"}
    assert "checks.rs" not in (suite / "tasks" / task["id"] / "solution.patch").read_text()
