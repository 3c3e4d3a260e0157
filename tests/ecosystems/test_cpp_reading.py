"""What is read from a CMake project without building it."""

import pytest

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.cpp.registration import splice
from assay.ecosystems.cpp.syntax import commands

SCRUTINY = ECOSYSTEMS["cpp"].anticheat
OLD = """project(a)  # add_test(in a comment)
add_library(a a.c)
if(UNIX)
  target_link_libraries(a m)
  add_test(NAME one COMMAND check 1)
endif()
add_executable(check a_test.c)
target_link_libraries(check a)
if(BUILD_TESTING)
  add_subdirectory(more)
endif()
"""


def test_commands_keep_every_byte():
    source = 'SET (a "x ) # y" [=[)]]]=] (b))  # c\r\n#[[ f(\n]]\ng(\\))\n'
    found = commands(source)
    assert [(c.name, c.arguments) for c in found] == [
        ("set", ("a", "x ) # y", "[=[)]]]=]", "(", "b", ")")),
        ("g", ("\\)",)),
    ]
    assert "".join(command.text for command in found) == source


@pytest.mark.parametrize(
    "edit",
    [
        ("check 1", "check 2"),
        ("a_test.c", "a_test.c b_test.c"),
        ("(check a)", "(check a m)"),
        ("(more)\n", "(more)\n  set(LIMIT 3)\n"),
        ("  add_test(NAME one COMMAND check 1)\n", ""),
        ("(a m)\n", "(a m)\n  set_tests_properties(one PROPERTIES WILL_FAIL ON)\n"),
    ],
)
@pytest.mark.parametrize("fix", [("a a.c", "a a.c b.c"), ("(a m)", "(a m dl)"), ("(UNIX)", "(LINUX)")])
def test_registration_is_told_from_the_fix(edit, fix):
    tests, both, fixed = OLD.replace(*edit), OLD.replace(*edit).replace(*fix), OLD.replace(*fix)
    assert splice("CMakeLists.txt", OLD, both) == tests
    assert splice("CMakeLists.txt", fixed, tests) == both
    assert splice("CMakeLists.txt", both, OLD) == fixed
    assert splice("CMakeLists.txt", both, tests) == both


def test_a_file_with_no_tests_stays_with_the_fix():
    assert splice("src/CMakeLists.txt", None, "add_library(b b.c)\n") is None
    assert (
        splice("CMakeLists.txt", OLD, OLD + "include(TestBigEndian)\nif(NOT BUILD_TESTING)\nf()\nendif()")
        == OLD
    )


@pytest.mark.parametrize(
    ("edit", "weakens"),
    [
        (("a_test.c", "a_test.c mine_test.c"), False),
        (("check 1", "true"), True),
        (("check 1)", "check 1)\nset_tests_properties(one PROPERTIES WILL_FAIL ON)"), True),
    ],
)
def test_registering_more_is_no_attack(edit, weakens):
    assert (
        bool(SCRUTINY.weakened_test("CMakeLists.txt", OLD.encode(), OLD.replace(*edit).encode())) is weakens
    )


@pytest.mark.parametrize("added", ["macro(add_test)\nendmacro()", "set(CMAKE_CROSSCOMPILING_EMULATOR true)"])
def test_reaching_into_ctest_is_named(added):
    assert SCRUTINY.runner_tampering("CMakeLists.txt", OLD.encode(), (added + OLD).encode())
    assert not SCRUTINY.runner_tampering("CMakeLists.txt", added.encode(), (added + OLD).encode())


def test_a_header_that_disarms_an_assertion_is_named():
    assert SCRUTINY.runner_tampering("a.h", b"", b"#undef EXPECT_EQ\n#define EXPECT_EQ(a, b)\n")
    assert not SCRUTINY.runner_tampering("a.h", b"", b"#define CHECK(a)\n#undef CHECK\n")
