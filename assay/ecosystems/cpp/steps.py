"""The scripts that fetch a project's downloads, build its tests and activate the toolchain."""

import json
import shlex

from assay.ecosystems.base import DOWNLOADS, ENVIRONMENT, PRODUCTS, SCRIPTS, TOOLCHAIN, WARM, Step
from assay.ecosystems.cpp.requirements import Download
from assay.ecosystems.scripts import PREFIX, USE_PREFIX, inside, user_setup
from assay.history import Snapshot
from assay.history.git import encode
from assay.records.lock import Lock
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, WORK

REPORT_FORMAT = "events"
PIN = "pin"
BUILD_SYSTEM = "ASSAY_BUILD_SYSTEM"  # a variable of the tasks that CMake does not build
MODULES = (
    "__init__ build by_case cache cases ctest fetch frameworks ninja run targets"
    " autotools make meson own_build own_run own_script planned"
)
COMPILER_NAMES = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}
PROGRAMS = {
    "assay-ctest": "run.main",
    "assay-cmake": "build.main",
    "assay-make-test": "own_run.main",
    "assay-make": "own_build.main",
    "assay-pin": "fetch.pin",
    "assay-fetch": "fetch.unpack",
}
LAUNCHER = f"""#!{TOOLCHAIN}/bin/python3 -IBS
import sys
sys.path.append("{SCRIPTS}")
from assay_cpp import {{module}}
sys.exit({{function}}(*sys.argv[1:]))
"""
# It has the compiler's own name, which many a Makefile spells out. A check may depend on a warning.
COMPILER = f"""#!/bin/sh
case "$*" in *conftest*|*meson-private*) exec {TOOLCHAIN}/bin/NAME "$@" ;; esac
exec assay-compile {TOOLCHAIN}/bin/NAME "$@"
"""
# Where Catch2's and doctest's sources keep the CMake modules that their packages keep beside their targets.
MODULE_FOLDERS = ("extras", "contrib", "scripts/cmake")
COMPILERS = f"""\
export CC=gcc CXX=g++ CMAKE_TOOLCHAIN_FILE={SCRIPTS}/toolchain.cmake
export CMAKE_PREFIX_PATH={PREFIX}:{TOOLCHAIN}:$(echo {TOOLCHAIN}/*/sysroot/usr | cut -d ' ' -f 1)
export C_INCLUDE_PATH={PREFIX}/include:{TOOLCHAIN}/include LIBRARY_PATH={PREFIX}/lib:{TOOLCHAIN}/lib
export CPLUS_INCLUDE_PATH=$C_INCLUDE_PATH LDFLAGS="-Wl,-rpath,$LIBRARY_PATH $LDFLAGS"
export PKG_CONFIG_PATH={PREFIX}/lib/pkgconfig:{TOOLCHAIN}/lib/pkgconfig:{TOOLCHAIN}/share/pkgconfig"""
# One environment has one compiler, and the inode cache would go by a file's time.
ACTIVATE = f"""\
{COMPILERS}
export CMAKE_C_COMPILER_LAUNCHER=assay-compile CMAKE_CXX_COMPILER_LAUNCHER=assay-compile
export CCACHE_DIR={WARM} CCACHE_TEMPDIR=/tmp/.ccache CCACHE_COMPILERCHECK=none CCACHE_NOINODECACHE=1
export CCACHE_NOSTATS=1 CMAKE_BUILD_TYPE=Debug
export ASSAY_SOURCES={ENVIRONMENT}/sources ASSAY_BUILT={STATE}/built.json
[ -z "${BUILD_SYSTEM}" ] || export PATH="{SCRIPTS}/compilers:$PATH" ACLOCAL_PATH={PREFIX}/share/aclocal
{USE_PREFIX}"""


def _files() -> dict[str, bytes]:
    launchers = {
        program: LAUNCHER.format(module=function.partition(".")[0], function=function).encode()
        for program, function in PROGRAMS.items()
    }
    return {
        **{f"assay_cpp/{name}.py": inside(__file__, f"{name}.py") for name in MODULES.split()},
        **launchers,
        **{
            f"compilers/{name}": COMPILER.replace("NAME", real).encode()
            for name, real in COMPILER_NAMES.items()
        },
        "assay-compile": inside(__file__, "compile.sh"),
        "modules/ExternalProject.cmake": inside(__file__, "ExternalProject.cmake"),
        "toolchain.cmake": inside(__file__, "toolchain.cmake"),
    }


def pin(source: Download, day: str) -> Step:
    request = json.dumps([*source, day]).encode()
    return Step(f"assay-pin {DOWNLOADS}/cpp {SCRIPTS}/request {OUT}/{PIN}", {**_files(), "request": request})


def build(lock: Lock) -> Step:
    """The lock's files name the package that stands in for each download that needs none."""
    lines = [
        "set -e",
        f"mkdir {STATE}/sources",
        f"assay-fetch {DOWNLOADS}/cpp {SCRIPTS}/request {STATE}/sources",
    ]
    for name, package in lock.files.items():
        place = shlex.quote(f"{STATE}/sources/{name}")
        lines += [
            f"mkdir -p {place}/scripts {place}/include && cd {place} && touch empty.cpp",
            f"echo 'set(package {package})' | cat - {SCRIPTS}/packaged.cmake >CMakeLists.txt",
            *(f"mkdir {f}; cp {TOOLCHAIN}/*/cmake/{package}/*.cmake {f} || :" for f in MODULE_FOLDERS),
        ]
    request = [(each.name, each.url, each.version, "".join(each.hashes)) for each in lock.packages]
    files = {"request": json.dumps(request).encode(), "packaged.cmake": inside(__file__, "packaged.cmake")}
    return Step("\n".join([*lines, f"cd {WORK}", COMPILERS, user_setup(lock)]), {**_files(), **files})


def compile_tests(plan: CheckPlan, snapshot: Snapshot) -> Step | None:
    if plan.report_format != REPORT_FORMAT:
        return None
    program, files = "assay-cmake", _files()
    if BUILD_SYSTEM in plan.variables:
        program = f"assay-make {SCRIPTS}/tracked"
        files["tracked"] = encode("\0".join(snapshot.store.entries(plan.test_tree)))
    lines = [
        ACTIVATE,
        f"cd {shlex.quote(f'./{plan.project}')} || exit",
        f"{program} {WORK} {PRODUCTS} {plan.limits.cpus} {shlex.join(plan.selection)}",
    ]
    return Step("\n".join(lines), files, compiles=True)


def activate() -> Step:
    return Step(ACTIVATE, _files())
