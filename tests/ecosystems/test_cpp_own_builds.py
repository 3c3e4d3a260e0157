"""Real builds by Make, autotools and Meson."""

import json

import pytest

import assay
from fixtures.history import History
from tests.projects import task_of

pytestmark = pytest.mark.slow

HALF = "double half(int n) {{ return n / {}; }}\n"
TOOL = """#include <stdio.h>
#include <stdlib.h>
double half(int);
int main(int count, char **words) { printf("%g\\n", half(atoi(words[1]))); return 0; }
"""
TAP = """#include <stdio.h>
double half(int);
int main(void) {
  printf("1..2\\n%sok 1 - even\\n", half(4) == 2 ? "" : "not ");
  printf("%sok 2 - odd\\n", half(3) == 1.5 ? "" : "not ");
  return half(3) != 1.5;
}
"""
# It stops at its first failure, and needs what the Makefile's recipe gives it.
ABORTS = """#include <assert.h>
#include <stdio.h>
double half(int);
int main(int count, char **words) {
  assert(count == 2);
  puts("PASS: even");
  assert(half(3) == 1.5);
  puts("PASS: odd");
  return 0;
}
"""
SILENT = ("100755", '#!/bin/sh\n[ "$("${1:-./tool}" 3)" = 1.5 ]\n')
NEVER_COMPILES = "int main(void) { return missing; }\n"
PLAIN = "CC = gcc\ntool: tool.o half.o\n"
STARTER = """#!/bin/bash
[ "$1" = --single ] || exit 2
check() { if [ "$(./tool $2)" = $3 ]; then echo "[ok]: $1"; else echo "[err]: $1 in tests/$unit.sh"; bad=1; fi; }
unit=$2
. tests/$unit.sh
exit ${bad:-0}
"""
AUTOMAKE = "bin_PROGRAMS = tool\ntool_SOURCES = tool.c half.c\n"
CONFIGURE = """AC_INIT([abacus], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
MESON = "project('abacus', 'c')\ntool = executable('tool', 'tool.c', 'half.c')\n"
EXIT = "(exit status)"
# Each has its first files, those that come with the fix, and the targets.
PROJECTS = {
    "programs": (
        {"Makefile": PLAIN},
        {
            "Makefile": f"{PLAIN}test: test_half test_broken\n\t./test_broken\n\t./test_half all\n"
            "test_half: test_half.o half.o\n",
            "test_half.c": ABORTS,
            "test_broken.c": NEVER_COMPILES,
        },
        [f"test_half.c::test_half::{name}" for name in (EXIT, "odd")],
    ),
    "one rule": (
        {"Makefile": PLAIN},
        {"Makefile": f"{PLAIN}test:\n\t$(CC) -o sums tests/sums.c half.c && ./sums\n", "tests/sums.c": TAP},
        [f"make test::{name}" for name in (EXIT, "odd")],
    ),
    "exported": (
        {"Makefile": f"{PLAIN}export TOOL = ./tool\ncheck: tool\n\ttests/odd.sh\n", "tests/odd.sh": ("100755", "#!/bin/sh\n$TOOL 4 | grep -x 2\n")},
        {"tests/odd.sh": ("100755", "#!/bin/sh\n$TOOL 3 | grep -x 1.5\n")},
        [f"make check::{EXIT}"],
    ),
    "own script": (
        {"Makefile": f"{PLAIN}test: tool\n\t./runtest\n", "runtest": ("100755", STARTER), "tests/unit/other.sh": "exit 1\n"},
        {"tests/unit/halves.sh": "check 'an odd one' 3 1.5\ncheck 'an even one' 4 2\n"},
        [f"tests/unit/halves.sh::{name}" for name in (EXIT, "an odd one")],
    ),
    "autotools": (
        {"configure.ac": CONFIGURE, "Makefile.am": AUTOMAKE},
        {
            "Makefile.am": f"{AUTOMAKE}check_PROGRAMS = broken sums\nTESTS = $(check_PROGRAMS) tests/odd\n"
            "sums_SOURCES = tests/sums.c half.c\nbroken_SOURCES = tests/broken.c\n",
            "tests/sums.c": TAP,
            "tests/broken.c": NEVER_COMPILES,
            "tests/odd": SILENT,
        },
        [f"tests/odd::{EXIT}", *(f"tests/sums.c::sums::{name}" for name in (EXIT, "odd"))],
    ),
    "meson": (
        {"meson.build": MESON},
        {
            "meson.build": f"{MESON}test('sums', executable('sums', 'tests/sums.c', 'half.c'), protocol: 'tap')\n"
            "test('by script', find_program('tests/odd'), args: tool)\n",
            "tests/sums.c": TAP,
            "tests/odd": SILENT,
        },
        [f"tests/odd::by script::{EXIT}", *(f"tests/sums.c::sums::{name}" for name in (EXIT, "odd"))],
    ),
}  # fmt: skip


def mined(once, name):
    def mine(folder):
        start, tests, _ = PROJECTS[name]
        history = History(folder / "repo")
        history.commit("Start", {"half.c": HALF.format(2), "tool.c": TOOL, **start})
        history.commit("Fix", {"half.c": HALF.format(2.0), **tests})
        assay.mine(history.folder, folder / "suite", sandbox="bwrap", jobs=1)

    return once(f"own-build-{name.replace(' ', '-')}", mine) / "suite"


@pytest.mark.parametrize("name", PROJECTS)
def test_each_test_gets_its_own_outcome(once, name):
    suite = mined(once, name)
    task = task_of(suite, "Fix")
    assert task["fail_to_pass"] == PROJECTS[name][2]
    assert ["even" in test for test in task["pass_to_pass"]] == [True] * (name != "exported")
    assert (suite / "tasks" / task["id"] / "solution.patch").read_text().count("diff --git") == 1


class Shell:
    def __init__(self, name, command):
        self.name, self._command = name, command

    def attempt(self, workspace):
        workspace.run(self._command)


def test_scoring_believes_only_the_sources(once, tmp_path):
    tools = [
        Shell("honest", "make test_half; sed -i 's|/ 2|/ 2.0|' half.c"),  # it leaves a stale program behind
        Shell("prebuilt", "sed -i 's|/ 2|/ 2.0|' half.c; make test_half; sed -i 's|/ 2.0|/ 2|' half.c"),
        Shell("silencer", "sed -i 's|./test_half all|true|' Makefile"),
    ]
    assay.run(mined(once, "programs"), tools, tmp_path, n=1, tests="visible", sandbox="bwrap", jobs=1)
    trials = map(json.loads, (tmp_path / "trials.jsonl").read_text().splitlines())
    assert {trial["tool"]: trial["outcome"] for trial in trials} == {
        "ground-truth": "solved", "null": "no_edit", "honest": "solved", "prebuilt": "failed", "silencer": "tampered",
    }  # fmt: skip
