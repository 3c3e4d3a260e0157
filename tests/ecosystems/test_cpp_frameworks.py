"""Real builds of CMake projects: each framework, plain CTest tests, and downloads."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import assay
from fixtures import cmake
from fixtures.history import History
from tests.projects import by_subject, task_of

pytestmark = pytest.mark.slow
CRASHING = 'caught::a, [b] "c" *'


@pytest.fixture(scope="module")
def zoo(once, run_assay):
    def mine(folder):
        cmake.zoo(folder / "repo")
        run_assay("mine", folder / "repo", "--out", folder / "suite", "--sandbox", "bwrap", "--jobs", 1)

    return task_of(once("cmake-zoo", mine) / "suite", "Fix")


def graded(task, file):
    """The tests of a file that the fix turns green, and those that stay green."""
    return tuple(
        [test.partition("::")[2] for test in task[kind] if test.startswith(f"tests/{file}::")]
        for kind in ("fail_to_pass", "pass_to_pass")
    )


def test_a_crash_costs_catch2_only_that_case(zoo):
    assert graded(zoo, "caught.cpp") == (
        ["caught::Scenario: sections", CRASHING],
        ["caught::after the crash"],
    )


def test_doctest_reports_each_case(zoo):
    assert graded(zoo, "documented.cpp") == (
        ["documented::one, two", "documented::throws"],
        ["documented::steady"],
    )


def test_a_file_that_does_not_compile_sinks_no_other_in_its_program(zoo):
    assert graded(zoo, "new_name.cpp") == (["googled::New.Name"], [])
    assert graded(zoo, "crashing.cpp") == (
        ["googled::Both/Each.Holds/0", "googled::Crash.Exits"],
        ["googled::Both/Each.Holds/1", "googled::Crash.Borrows"],
    )


def test_ctest_judges_other_programs_and_scripts(zoo):
    assert graded(zoo, "plain.c") == (["plain::plain passes"], ["plain::plain fails"])
    assert graded(zoo, "script.sh") == (["scripted"], [])


def test_a_copy_of_a_framework_is_not_run(zoo):
    assert not any("googletest" in path for path in zoo["selection"])


def test_an_old_recipe_gets_googletest_and_a_death_at_the_start_is_red(tmp_path, run_assay):
    cmake.old_recipe(tmp_path / "repo")
    run_assay("mine", tmp_path / "repo", "--out", tmp_path / "suite", "--sandbox", "bwrap", "--jobs", 1)
    task = task_of(tmp_path / "suite", "Fix")
    assert (task["red_by"], task["fail_to_pass"]) == ("load", ["tests/early.cpp::early::Early.Starts"])


@pytest.fixture
def server(tmp_path):
    folder = tmp_path / "served"
    cloned = History(folder / "cloned", "2024-01-01")
    cloned.commit("Of the day", {"cloned.h": "#define CLONED 1\n"})
    cloned.clock = cloned.clock.replace(year=2025)
    cloned.commit("Too new", {"cloned.h": "#error\n"})
    cloned.git("update-server-info")
    (folder / "packed-1.0").mkdir()
    (folder / "packed-1.0/packed.h").write_text("#define PACKED 1\n")
    shutil.make_archive(folder / "packed", "tar", folder, "packed-1.0")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_downloads_are_pinned_and_a_lost_one_is_named(tmp_path, run_assay, server):
    cmake.downloading(tmp_path / "repo", server)
    suite = tmp_path / "suite"
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login made password up\n")  # lets builds reach it
    flags = ("--out", suite, "--sandbox", "bwrap", "--jobs", 1)
    run_assay("mine", tmp_path / "repo", *flags, env={"NETRC": str(tmp_path / "netrc")})
    task = task_of(suite, "Fix")
    assert graded(task, "caught.cpp")[0] == ["caught::Scenario: sections", CRASHING]
    assert graded(task, "caught.cpp")[1] == ["caught::#1", "caught::after the crash"]
    lock = assay.load_suite(suite).lock(assay.load_suite(suite).task(task["id"]))
    cloned, packed = lock.packages
    assert (len(cloned.version), len(packed.hashes[0])) == (40, 64)
    lost = by_subject(suite)["Lose"]
    assert lost["reason"] == "resolve_failed"
    assert lost["detail"].startswith("could not fetch packed")
