"""C and C++: CMake, Meson or Make builds the selected tests, and each case gets an outcome."""

import posixpath
import re

from assay.ecosystems.cpp import (
    anticheat,
    build_files,
    environment,
    failures,
    grammar,
    linters,
    own_builds,
    selection,
    steps,
)
from assay.ecosystems.cpp.inside.cases import TEST_SCRIPTS
from assay.ecosystems.cpp.names import HEADERS, LISTS, MAKE_SOURCES, MESON, SOURCES, TEST_FILES
from assay.ecosystems.cpp.vendored import frameworks, is_framework, is_vendored
from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.paths import ancestors, literal
from assay.ecosystems.report import read_events
from assay.history import Snapshot
from assay.records.task import Protected

TEST_FOLDER = re.compile(
    r"(?:^|/)(?:Test(?:s|ing)?|(?i:unit[-_]?tests?|testsuite|test[-_]\w+|\w+[-_]tests?))$"
)


def _as_cmake_has_it(usual: Protected, tip: Snapshot) -> Protected:
    folders = [posixpath.dirname(path) for path in tip.files if posixpath.basename(path) == LISTS]
    if not folders:
        return Protected(paths=usual.paths if any(path.endswith(SOURCES) for path in tip.files) else ())
    tests = [f"{literal(f)}/" for f in folders if TEST_FOLDER.search(f) and not is_vendored(tip, f)]
    files = map(literal, (*frameworks(tip), *selection.registered_sources(tip)))
    return usual.model_copy(update={"paths": (*usual.paths, *tests, *files)})


def _as_its_builds_have_it(usual: Protected, tip: Snapshot) -> Protected:
    fitted = _as_cmake_has_it(usual, tip)
    roots = [f"{literal(folder)}/" if folder else "/" for folder in own_builds.outermost(tip)]
    if not roots:
        return fitted
    folders = {folder for path in tip.files for folder in ancestors(path) if TEST_FOLDER.search(folder)}
    tests = [f"{literal(folder)}/" for folder in sorted(folders) if not is_vendored(tip, f"{folder}/")]
    scripts = [f"{root}{name}" for root in roots for name in TEST_SCRIPTS]
    paths = dict.fromkeys((*fitted.paths, *tests, *scripts, *map(literal, frameworks(tip))))
    mixed = {f"{root}**/{name}": "cpp" for root in roots for name in (*MAKE_SOURCES, MESON)}
    return fitted.model_copy(update={"paths": tuple(paths), "mixed": {**fitted.mixed, **mixed}})


ECOSYSTEM = Ecosystem(
    name="cpp",
    suffixes={"C": (".c",), "C++": tuple(suffix for suffix in (*SOURCES, *HEADERS) if suffix != ".c")},
    grammars=grammar.GRAMMARS,
    is_framework=is_framework,
    by_products=ByProducts(
        caches=("CMakeFiles", "autom4te.cache", ".deps", ".libs"),
        markers=("CMakeCache.txt", "meson-info.json", "coredata.dat"),
        build_files=(LISTS, MESON),  # any folder of a project may have one
        generated=(
            "*.[oad]",
            "*.so",
            "*.so.*",
            "*.gcda",
            "*.gcno",
            "*.cmake",
            "CMakeCache.txt",
            "*.l[ao]",
            "*.trs",
        ),
    ),
    test_globs=TEST_FILES,
    mixed_globs=(LISTS, "*.cmake"),
    splice=build_files.splice,
    fit_test_half=_as_its_builds_have_it,
    selection=selection.RULES,
    readers={steps.REPORT_FORMAT: read_events},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package="gxx",
    environments=environment.options,
    build=steps.build,
    install=steps.compile_tests,
    activate=steps.activate,
    build_failure=failures.build_failure,
    find_need=failures.need,
)
