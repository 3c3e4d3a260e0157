"""Go's awkward cases, with the real toolchain."""

import pytest

from fixtures.history import History
from fixtures.samples.go import MODULE, SUMS, UUID
from tests.projects import by_subject, names, task_of

pytestmark = pytest.mark.extended

CRASHES = """package abacus

import (
	"log"
	"testing"
)

func TestFirst(t *testing.T) {}
func TestParallel(t *testing.T) { t.Parallel() }
func TestPanics(t *testing.T) { _ = Digits[2] }
func TestExits(t *testing.T) {
	if len(Digits) < 3 {
		log.Fatal("too few")
	}
}
func TestLast(t *testing.T) {}
"""
USES_UUID = """package abacus

import (
	"testing"

	"github.com/google/uuid"
)

func TestID(t *testing.T) {
	if ID != uuid.Nil.String() {
		t.Fail()
	}
}
"""
GOLDEN = """package golden

import (
	"os"
	"testing"
)

func TestGolden(t *testing.T) {
	if text, _ := os.ReadFile("testdata/greeting.golden"); string(text) != Greeting {
		t.Fail()
	}
}
"""
ONLINE = 'package abacus\n\nimport ("net"; "testing")\n\nfunc TestOnline(t *testing.T) {\n\tif _, err := net.Dial("tcp", "example.invalid:80"); err != nil {\n\t\tt.Fatal(err)\n\t}\n}\n'


def source(digits, identity=""):
    return {"abacus.go": f'package abacus\n\nvar Digits = []int{{{digits}}}\nvar ID = "{identity}"\n'}


def greeting(word):
    return {
        "golden/golden.go": f'package golden\n\nconst Greeting = "{word}"\n',
        "golden/testdata/greeting.golden": word,
    }


@pytest.fixture(scope="module")
def suite(once, run_assay):
    def mine(folder):
        history = History(folder / "repo")
        history.commit(
            "Start", {"go.mod": MODULE, **source("1"), **greeting("hi"), "golden/golden_test.go": GOLDEN}
        )
        windows = (
            '//go:build windows\n\npackage abacus\n\nimport "testing"\n\nfunc TestWindows(t *testing.T) {}\n'
        )
        history.commit("Crash", {**source("1, 2, 3"), "crash_test.go": CRASHES, "tagged_test.go": windows})
        history.commit("Change data", greeting("hello"))
        nil = "00000000-0000-0000-0000-000000000000"
        dependency = {"go.mod": f"{MODULE}\n{UUID}", "go.sum": SUMS, "id_test.go": USES_UUID}
        history.commit("Add a dependency", {**source("1, 2, 3", nil), **dependency})
        history.commit("Go online", {**source("1, 2, 3, 4", nil), "online_test.go": ONLINE})
        run_assay("mine", folder / "repo", "--out", folder / "suite", "--sandbox", "bwrap", "--jobs", 1)

    return once("go-cases", mine) / "suite"


def test_a_crash_costs_only_the_test_that_crashed(suite):
    task = task_of(suite, "Crash")
    assert names(task["fail_to_pass"]) == ["TestExits", "TestPanics"]
    assert names(task["pass_to_pass"]) == ["TestFirst", "TestLast", "TestParallel"]


def test_a_change_to_testdata_runs_the_tests_that_read_it(suite):
    assert task_of(suite, "Change data")["fail_to_pass"] == ["example.test/abacus/golden::TestGolden"]


def test_both_sides_build_with_a_dependency_that_the_commit_adds(suite):
    task = task_of(suite, "Add a dependency")
    assert (names(task["fail_to_pass"]), task["red_by"]) == (["TestID"], "assertion")


def test_a_test_that_needs_the_internet_is_our_failure(suite):
    assert by_subject(suite)["Go online"]["reason"] == "needs_service"
