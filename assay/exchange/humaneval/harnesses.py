"""How one problem's test is run in each language: the toolchain, what is built once, and the test's files.

The test program writes to PASSED as its last act, and only that is a pass: an early exit with 0 is not.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from assay.ecosystems.base import SCRIPTS, TOOLCHAIN, Failure, Provisioner
from assay.errors import AssayError
from assay.exchange.humaneval.entries import FunctionEntry
from assay.records.lock import Lock
from assay.toolchains import host_platform
from assay.tools.completions.go import with_used_imports

TEST_ID = "check"
PASSED = "/tmp/tests-passed"
_CHECK = f"""\
true >{PASSED}
{{run}}
[ -s {PASSED} ] && outcome=passed || outcome=failed
echo "The tests $outcome."
printf '["%s", "{TEST_ID}", ""]\\n' $outcome >"${{{{ASSAY_REPORT_DIR:-/tmp}}}}/events.jsonl"
"""


@dataclass(frozen=True)
class Harness:
    title: str
    file: str  # the one that a tool completes
    specs: tuple[str, ...]
    setup: str
    run: str
    tests: Callable[[FunctionEntry], dict[str, str]]

    def files(self, entry: FunctionEntry) -> dict[str, str]:
        return {**self.tests(entry), "check.sh": _CHECK.format(run=self.run.strip())}

    def lock(self, provisioner: Provisioner) -> Lock:
        toolchain = provisioner.toolchain(self.specs)
        if isinstance(toolchain, Failure):
            raise AssayError(f"There is {toolchain.detail}.", toolchain.log)
        setup = (self.setup,) if self.setup else ()
        return Lock(ecosystem="custom", platform=host_platform(), toolchain=toolchain, setup=setup)


# Python: the solution and the test share one namespace, as in the official evaluator.
_PY_VERSION = "3.11"
# The toolchain is read-only, so the byte code of what solutions commonly import is made once, elsewhere.
_PYTHON_VARIABLES = "PYTHONPYCACHEPREFIX=$ASSAY_PREFIX/byte-code PYTHONHASHSEED=0 OPENBLAS_NUM_THREADS=1"
_PYTHON_NO_DIGIT_LIMIT = "-X int_max_str_digits=0"  # the problems are older than that limit
_PYTHON_SUPPLIED = """\
import collections, copy, datetime, functools, hashlib, heapq, itertools, math, re, statistics, string, sys
import numpy
import numpy as np
from typing import *
from collections import *
"""
_PYTHON_RUNNER = f"""\
import posix, sys

sys.path.append(f"{{{{sys.prefix}}}}/lib/python{_PY_VERSION}/site-packages")  # quicker than importing site
names = {{{{}}}}  # with no __name__, as in the official evaluator, so that a main block does not run
try:
    for file in {{files!r}}:
        with open(file, "rb") as source:
            exec(compile(source.read(), file, "exec"), names)
except SystemExit:
    sys.exit("The program exited before its tests ended.")
with open("{PASSED}", "w") as proof:
    proof.write("passed")
sys.__stdout__.flush()
posix._exit(0)  # whatever threads are left
"""


def _python_tests(entry: FunctionEntry) -> dict[str, str]:
    seed = '__import__("random").seed(0)\n' if "random" in entry.test else ""
    call = "" if entry.multilingual else f"check({entry.function})\n"
    supplied = {"supplied.py": _PYTHON_SUPPLIED} if entry.multilingual else {}
    runner = _PYTHON_RUNNER.format(files=(*supplied, "solution.py", "tests.py"))
    return {**supplied, "tests.py": f"{seed}{entry.test}\n{call}", "run_tests.py": runner}


_PYTHON = Harness(
    title="Python",
    file="solution.py",
    specs=(f"python {_PY_VERSION}.*", "numpy 1.26.*"),
    setup=f"{_PYTHON_VARIABLES} python -c '{_PYTHON_SUPPLIED}import decimal, fractions, random'",
    run=f"{_PYTHON_VARIABLES} python3 -BS {_PYTHON_NO_DIGIT_LIMIT} run_tests.py",
    tests=_python_tests,
)


# C++: the linker wraps the test's `main`, to see it return.
_CPP_SUPPLIED = "stdlib.h algorithm math.h stdio.h vector string climits cstring iostream".split()  # noqa: SIM905
_CPP_COMPILE = f"g++ -std=c++11 -w -isystem {TOOLCHAIN}/include"
_CPP_TESTS = f"""\
#define main main_of_the_solution
#include "solution.cpp"
#undef main
%s
extern "C" int __real_main();
extern "C" int __wrap_main() {{
    if (__real_main() != 0) return 1;
    return fputs("passed", fopen("{PASSED}", "w")) < 0;
}}
"""


_CPP = Harness(
    title="C++",
    file="solution.cpp",
    specs=("gxx 12.*", "libboost-headers", "openssl 3.*"),
    setup=f"cd $ASSAY_PREFIX && printf '#include <%s>\\n' {' '.join(_CPP_SUPPLIED)} >supplied.h\n"
    f"{_CPP_COMPILE} -x c++-header supplied.h -o supplied.h.gch",
    run=f"{_CPP_COMPILE} -include $ASSAY_PREFIX/supplied.h tests.cpp -o /tmp/tests -L{TOOLCHAIN}/lib \\\n"
    f"  -Wl,--wrap=main,--as-needed,-rpath,{TOOLCHAIN}/lib -lcrypto && /tmp/tests",
    tests=lambda entry: {"tests.cpp": _CPP_TESTS % entry.test},
)


# Go: testify and the standard library are compiled once.
_GO_VARIABLES = "GOPATH=$ASSAY_PREFIX/go GOTOOLCHAIN=local CGO_ENABLED=0"
_GO_SETUP = f"""\
export {_GO_VARIABLES} GOENV={SCRIPTS}/go-env GOCACHE=$ASSAY_PREFIX/go-cache GOFLAGS=-modcacherw
cat >warm_test.go <<END
package main
import (_ "github.com/stretchr/testify/assert"; _ "container/heap"; _ "crypto/md5"; _ "math/big"; _ "slices")
END
printf 'module solution\\ngo 1.22\\nrequire github.com/stretchr/testify v1.8.0\\n' >go.mod
go mod tidy && go test -vet=off . && cp go.mod go.sum $ASSAY_PREFIX"""
_GO_MAIN = f"""\
package main

import (
    "os"
    "testing"
)

func TestMain(m *testing.M) {{
    if m.Run() == 0 {{
        os.WriteFile("{PASSED}", []byte("passed"), 0o644)
    }}
}}
"""


_GO = Harness(
    title="Go",
    file="solution.go",
    specs=("go-nocgo 1.22.*",),
    setup=_GO_SETUP,
    # Go must be able to write to its cache, so it gets a folder of links to the one that was built.
    run="cp $ASSAY_PREFIX/go.mod $ASSAY_PREFIX/go.sum . && cp -rs $ASSAY_PREFIX/go-cache /tmp/\n"
    f"{_GO_VARIABLES} GOCACHE=/tmp/go-cache GOPROXY=off go test -count=1 -vet=off .",
    tests=lambda entry: {"solution_test.go": with_used_imports(entry.test), "main_test.go": _GO_MAIN},
)


# Java: the test is a class `Main`, which throws if it fails.
_JAVA_MAIN = f"""\
class RunTests {{
    public static void main(String[] arguments) throws Throwable {{
        Main.main(arguments);
        java.nio.file.Files.writeString(java.nio.file.Path.of("{PASSED}"), "passed");
        System.exit(0);
    }}
}}
"""
_QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def _java_tests(entry: FunctionEntry) -> dict[str, str]:
    imports = "".join(re.findall(r"^import\s.*\n", entry.start, re.M))
    return {"Main.java": f"{imports}\n{entry.test}\n", "RunTests.java": _JAVA_MAIN}


_JAVA = Harness(
    title="Java",
    file="Solution.java",
    specs=("openjdk 17.*",),
    setup="",
    run=f"javac -J{' -J'.join(_QUICK_JVM)} -encoding UTF-8 -proc:none -nowarn -d /tmp/classes *.java &&\n"
    f"  java {' '.join(_QUICK_JVM)} -cp /tmp/classes RunTests",
    tests=_java_tests,
)


# JavaScript: the tests use `console.assert`, which by itself only prints.
_JAVASCRIPT_TESTS = f"""
;console.assert = (holds) => {{
  if (!holds) {{
    console.trace("An assertion failed");
    process.exit(1);
  }}
}};
%s
;require("fs").writeFileSync("{PASSED}", "passed");
process.exit(0);
"""


_JAVASCRIPT = Harness(
    title="JavaScript",
    file="solution.js",
    specs=("nodejs 22.*",),
    setup=f"npm install --userconfig {SCRIPTS}/npmrc --prefix $ASSAY_PREFIX/node --no-save --no-audit "
    "--no-fund --ignore-scripts js-md5@0.7.3",
    run="cat solution.js tests.js >/tmp/program.js\n"
    "NODE_PATH=$ASSAY_PREFIX/node/node_modules node /tmp/program.js",
    tests=lambda entry: {"tests.js": _JAVASCRIPT_TESTS % entry.test},
)


# Rust: every problem imports three crates, which are compiled once. A check then needs no cargo.
_CRATES = {"md5": "0.7.0", "rand": "0.4.6", "regex": "1.7.1"}
_THEIR_CRATES = {
    "aho-corasick": "0.7.20",
    "libc": "0.2.139",
    "memchr": "2.5.0",
    "regex-syntax": "0.6.28",
}
_RUST_SETUP = f"""\
mkdir src && touch src/lib.rs && cat >Cargo.toml <<END
[package]
name = "libraries"
version = "0.0.0"
[dependencies]
{"".join(f'{name} = "={version}"{chr(10)}' for name, version in (_CRATES | _THEIR_CRATES).items())}END
mkdir -p ~/.cargo && for name in config credentials; do
  [ ! -f {SCRIPTS}/cargo-$name.toml ] || cp {SCRIPTS}/cargo-$name.toml ~/.cargo/$name.toml
done
CARGO_PROFILE_DEV_DEBUG=false cargo build --quiet
cp target/debug/deps/*.rlib $ASSAY_PREFIX"""
_RUST_RUN = f"""\
rustc --edition 2021 --test -A warnings -C strip=debuginfo -L $ASSAY_PREFIX/ \\
  {" ".join(f"--extern {name}" for name in _CRATES)} -o /tmp/tests tests.rs &&
  /tmp/tests --logfile /tmp/outcomes graded:: && grep -q '^ok graded::' /tmp/outcomes &&
  echo passed >{PASSED}"""


_RUST = Harness(
    title="Rust",
    file="solution.rs",
    specs=("rust 1.83.*", "gcc 12.*"),
    setup=_RUST_SETUP,
    run=_RUST_RUN,
    tests=lambda entry: {
        "tests.rs": f'include!("solution.rs");\n\nmod graded {{\nuse super::*;\n{entry.test}\n}}\n'
    },
)

HARNESSES = {
    "python": _PYTHON,
    "cpp": _CPP,
    "go": _GO,
    "java": _JAVA,
    "javascript": _JAVASCRIPT,
    "rust": _RUST,
}
