"""Which project, tests, options and libraries a change to a C or C++ project leads to."""

import contextlib

import pytest

from assay.config import MiningConfig
from assay.ecosystems.cpp.own_builds import named_libraries
from assay.ecosystems.cpp.requirements import CppRequirements
from assay.ecosystems.cpp.selection import own_build
from assay.ecosystems.routing import routes
from assay.history import open_repository, walk
from assay.mining.split import split_change
from assay.mining.triage import Triage
from assay.records.suite import Selection
from fixtures.history import History

CASE = "TEST(A, B) {}\n"
ROOT = "project(abacus)\nadd_subdirectory(test)\n"


@pytest.fixture
def subject(tmp_path, cache):
    with contextlib.ExitStack() as stack:

        def of(start, change):
            history = History(tmp_path / "repo")
            history.commit("Start", {"a.cpp": "", **start})
            tip = history.commit("Fix", {"a.cpp": "int a;", **change})
            repository = stack.enter_context(open_repository(str(history.folder), cache))
            triage = Triage(repository, tip, MiningConfig())
            fix = next(iter(walk(repository.store.git, tip, Selection())))
            settings = triage.settings(fix)
            return split_change(repository, fix, triage.protected(settings), settings).view

        yield of


def test_only_the_plain_options_for_tests_are_turned_on(subject):
    names = "ABACUS_BUILD_TESTS AB_BuildTests ABACUS_DISABLE_TESTING ABACUS_CUDA_TESTS FUZZ_TESTS BUILD_DOCS"
    lists = "".join(f'option({name} "")\n' for name in [*names.split(), "USE_SYSTEM_GTEST", "WITH_IO", "GUI"])
    guarded = "if(WITH_IO AND NOT WIN32)\nadd_executable(io io_test.cc)\nendif()\nif(GUI)\nfind_package(PNG)\nendif()"
    start = {"CMakeLists.txt": f"{ROOT}{lists}", "test/CMakeLists.txt": guarded}
    requirements = CppRequirements(
        subject(start, {"test/io_test.cc": f"#include <gtest/gtest.h>\n{CASE}"}), ""
    )
    assert requirements.options == {
        **dict.fromkeys(
            ("BUILD_TESTING", "ABACUS_BUILD_TESTS", "AB_BuildTests", "USE_SYSTEM_GTEST", "WITH_IO"), True
        ),
        **dict.fromkeys(("ABACUS_DISABLE_TESTING", "BUILD_DOCS"), False),
    }
    assert requirements.specs()[0] == ["gtest <1.15", "gmock"]


def test_neither_the_project_nor_a_framework_that_it_holds_is_installed(subject):
    lists = "project(FMT)\nfind_package(fmt)\nfind_package(GTest)\nfind_package(ZLIB REQUIRED)\n"
    start = {"CMakeLists.txt": lists, "extern/googletest/CMakeLists.txt": "find_package(absl)"}
    found = subject(start, {"a_test.cc": f"#include <gtest/gtest.h>\n{CASE}"})
    assert CppRequirements(found, "").specs()[0] == ["zlib"]
    assert found.is_test("extern/googletest/src/gtest.cc")


@pytest.mark.parametrize(
    ("start", "change", "project", "selection"),
    [
        ({"test/a.cc": '#include "help.h"\n' + CASE, "test/b.cc": CASE}, {"test/help.h": ""}, "", ("test/a.cc",)),
        ({}, {"test/a.cc": CASE, "test/main.cc": "int main() { RUN_ALL_TESTS(); }"}, "", ("test/a.cc",)),
        ({"test/a.cc": CASE, "test/b.cc": CASE}, {"test/CMakeLists.txt": "add(b.cc)"}, "", ("test/b.cc",)),
        ({"test/CMakeLists.txt": "add_test(t run data)"}, {"test/data/1": "", "test/data/2": ""}, "", ("test/data/1",)),
        ({"CMakeLists.txt": "add_executable(xmltest xmltest.cpp)\nadd_test(x xmltest)"}, {"xmltest.cpp": "int main() {}"}, "", ("xmltest.cpp",)),
        ({"lib/CMakeLists.txt": ROOT, "lib/test/CMakeLists.txt": ""}, {"lib/test/a.cc": CASE}, "lib", ("test/a.cc",)),
    ],
)  # fmt: skip
def test_selection(subject, start, change, project, selection):
    tests = routes(subject({"CMakeLists.txt": ROOT, "test/CMakeLists.txt": "", **start}, change), False)[
        0
    ].tests
    assert (tests.project, tests.selection) == (project, selection)


def test_a_new_copy_of_googletest_does_not_lead_to_its_python_tests(subject):
    start = {"CMakeLists.txt": ROOT, "test/CMakeLists.txt": "", "test/a.cc": CASE}
    copy = {"test/googletest-1.16.0/test/gtest_help_test.py": "def test_help(): pass\n"}
    found = routes(subject(start, {**copy, "test/a.cc": CASE * 2}), False)
    assert [(route.ecosystem, route.tests.selection) for route in found] == [("cpp", ("test/a.cc",))]


def test_another_build_is_named_as_a_gap(subject):
    failure = routes(subject({"Makefile": "all:\n\tbazel build //..."}, {"a_test.cc": CASE}), False)[0].tests
    assert (failure.reason, failure.detail) == (
        "unsupported_language",
        "C or C++ without CMake, Meson or Make",
    )


SCRIPT = ("100755", "#!/bin/sh\nrun sums.in\n")


@pytest.mark.parametrize(
    ("start", "change", "system", "selection"),
    [
        ({"Makefile": "all:\n\tcd src && make", "src/Makefile": "a: a.o"}, {"tests/unit/a.tcl": "", "tests/assets/b": ""}, "make", ("tests/unit/a.tcl",)),
        ({"configure.ac": "", "tests/sums": SCRIPT, "tests/other": ("100755", "")}, {"tests/sums.in": ""}, "autotools", ("tests/sums",)),
        ({"meson.build": "project('a')", "Makefile": "a: a.o"}, {"tests/1.in": "", "tests/2.in": ""}, "meson", ("tests/1.in",)),
        ({"Makefile": "a: a.o", "deps/b/CMakeLists.txt": ""}, {"deps/b/b.c": "", "testsuite/a.sh": ""}, "make", ("testsuite/a.sh",)),
    ],
)  # fmt: skip
def test_selection_without_cmake(subject, start, change, system, selection):
    found = subject(start, change)
    assert (own_build(found).system, routes(found, False)[0].tests.selection) == (system, selection)


def test_another_languages_project_keeps_its_test_data_and_its_makefile(subject):
    start = {"Makefile": "a: a.o", "setup.py": "", "tests/test_a.py": "def test_a(): open('sums.in')"}
    assert [route.ecosystem for route in routes(subject(start, {"tests/sums.in": ""}), False)] == ["python"]


def test_the_libraries_that_a_build_looks_for_are_supplied_but_not_its_own(subject):
    checks = "AC_CHECK_HEADERS([zlib.h expat.h])\nPKG_CHECK_MODULES([A], [libcurl >= 7])\nPKG_CHECK_MODULES(B, acme)"
    found = subject({"configure.ac": checks, "lib/expat.h": ""}, {"a_test.cc": CASE})
    assert list(named_libraries(found.commit, own_build(found))) == ["CURL", "ZLIB"]


def test_a_missing_package_is_fetched_only_if_its_name_is_well_known(subject):
    start = {"CMakeLists.txt": ROOT, "test/CMakeLists.txt": "add_executable(io io_test.cc)"}
    requirements = CppRequirements(subject(start, {"test/io_test.cc": CASE}), "")
    assert [requirements.add_package(name) for name in ("AcmeBilling", "Snappy")] == [False, True]
    assert requirements.specs()[0] == ["snappy"]
