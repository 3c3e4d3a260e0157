"""The scripts that build a Python environment, install a project into it and activate it."""

import json
import posixpath
import re

from packaging.version import Version

from assay.ecosystems.base import (
    BYTE_CODE,
    ENVIRONMENT,
    ONLY_THIS_TREE,
    PRODUCTS,
    RELAY_PORT,
    SCRIPTS,
    TOOLCHAIN,
    ByteCodeSteps,
    Step,
)
from assay.ecosystems.python import layout, manifest, old, uv_settings
from assay.ecosystems.python.old import pip_steps
from assay.ecosystems.python.old.backport import scripts
from assay.ecosystems.python.origins import PackageIndex
from assay.ecosystems.python.resolver import FLOORS, UV, cutoff_options
from assay.ecosystems.scripts import inside
from assay.ecosystems.search import version_of
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Lock, Package
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, WORK

VENV = f"{STATE}/venv"
UNPACKED = f"{STATE}/unpacked"  # on the environment's own mount, so that uv links files and copies none
PYTHON = f"{TOOLCHAIN}/bin/python"
RUNNERS = ("pytest", "unittest")
SOURCES_FILE = "{}-sources.json"  # in a lock, where the project names indexes or a package has no date
EXPORTS = f'export VIRTUAL_ENV={VENV} PATH="{VENV}/bin:$PATH"'
OLD_EXPORTS = f"export PYTHONUSERBASE={VENV}"
COMPILE = f"env -i {PYTHON} -I -S -W ignore {SCRIPTS}/compile_packages.py {VENV} {RELAY_PORT}"
# Byte code may be shared with other environments only until a package's code has run. So wheels come first,
# without each package that uv finds to have none.
INSTALL = f"""\
wheels_first() {{
  list=$2 && shift 2
  grep -v ' @ ' "$list" >/tmp/wheels || :
  until uv pip install --no-build -r /tmp/wheels "$@" 2>/tmp/refusal; do
    grep -qE 'no-build|no usable wheels' /tmp/refusal &&
      grep -oE '[[:alnum:]._-]+==' /tmp/refusal >/tmp/names &&
      grep -qFf /tmp/names /tmp/wheels || {{ : >/tmp/wheels && break; }}
    grep -vFf /tmp/names /tmp/wheels >/tmp/rest || :
    mv /tmp/rest /tmp/wheels
  done
  {COMPILE}
  [ "$(cat /tmp/wheels)" = "$(cat "$list")" ] || uv pip install -r "$list" "$@" || name_unbuilt "$@"
}}
name_unbuilt() {{ # uv stops at the first, and all are to be left out in one step
  grep -v ' @ ' "$list" | grep -vxFf /tmp/wheels | while IFS= read -r line; do
    echo "$line" >/tmp/one
    uv pip install -r /tmp/one "$@" >/dev/null 2>&1 </dev/null || echo "Does not build: ${{line%%==*}}"
  done
  return 1
}}"""
BUILD_INPUT = re.compile(
    r"(^|/)(setup\w*\.(py|cfg)|pyproject\.toml|\w*build\w*\.py|meson\.build|CMakeLists\.txt|Cargo\.\w+|VERSION[\w.]*"
    r"|[\w.-]*requirements[\w.-]*\.txt|[\w.]*entry_points\.\w+)$"
    r"|\.(c|h|cc|cpp|cxx|hh|hpp|inc|m|s|S|cu|f|f90|pyx|pxd|pxi|rs|go|zig|i|cmake|tp|tpl|src)$|.\.\w+\.in$"
)
NATIVE_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|f|f90|pyx|rs)$")
VERSION_FILE = re.compile(r"((src|lib)/)?([^/]+/)?(__init__|__about__|_*version_*)\.py")
VERSION_LINE = re.compile(r"^\W*version\w*\s*[:=].*", re.I | re.M)
PROSE = re.compile(r"(^|/)(readme|licen[cs]e|copying|change|history|news|authors)[^/]*$|\.(md|rst)$", re.I)
TOP_LEVEL = re.compile(r"((src|lib)/)?[^/]+(/__init__)?\.py")


def compile_standard_library() -> Step:
    """The toolchain is read-only, so without this every start of Python would compile it again."""
    return Step(
        # An older one has the byte code that its package brought.
        "bin/python -c 'import sys; sys.exit(sys.version_info < (3, 6))' || exec bin/python -V\n"
        f"bin/python {SCRIPTS}/compile_library.py {OUT}",
        {"compile_library.py": inside(__file__, "compile_library.py")},
    )


def build(lock: Lock) -> Step:
    if old.holds_old(lock.toolchain):
        return _build_for_old(lock)
    lines, files, indexes = (
        ["set -e", f"export UV_CACHE_DIR={UNPACKED}", INSTALL],
        dict[str, bytes](),
        list[PackageIndex](),
    )
    for name, packages in (("venv", lock.packages), ("build", lock.build_packages)):
        sources = uv_settings.LockedIndexes.model_validate_json(
            lock.files.get(SOURCES_FILE.format(name), "{}")
        )
        lines.append(f"uv venv --quiet --python {PYTHON} {STATE}/{name}")
        # Each pinned index gets an install of its own, in which it is asked first.
        for number, first in enumerate(dict.fromkeys([None, *sources.pinned.values()])):
            part = f"{name}{number or ''}"
            searched = list(dict.fromkeys(filter(None, (first, *sources.searched))))
            command, settings = uv_settings.searching(
                f"{'wheels_first' if part == 'venv' else 'uv pip install'} -r {SCRIPTS}/{part}.txt"
                f" --no-deps --link-mode hardlink --python {STATE}/{name}/bin/python"
                f" {cutoff_options(lock.source_builds_as_of, sources.undated)}",
                part,
                searched,
            )
            lines.append(command)
            own = tuple(package for package in packages if sources.pinned.get(package.name) == first)
            files |= {**settings, f"{part}.txt": _pinned(own)}
            indexes += searched
    lines += [
        f"rm -rf {UNPACKED} && export UV_CACHE_DIR=/tmp/uv",
        EXPORTS,
        COMPILE,
        *(f"( {command}\n)" for command in lock.setup),
        # pytest rewrites its plugins' modules, and can only keep the result while the folder is writable.
        f"env -i {VENV}/bin/python -m pytest --version --version >/dev/null 2>&1 || true",
    ]
    files["compile_packages.py"] = inside(__file__, "compile_packages.py")
    return Step("\n".join(lines), files, helpers=(UV,), indexes=uv_settings.reached(indexes), shares=True)


def _build_for_old(lock: Lock) -> Step:
    lists = {VENV: lock.packages, f"{STATE}/build": lock.build_packages}
    pins = {folder: _pinned(packages).decode().splitlines() for folder, packages in lists.items()}
    then = "\n".join([EXPORTS, OLD_EXPORTS, *(f"( {command}\n)" for command in lock.setup)])
    return pip_steps.building(pins, lock.source_builds_as_of, FLOORS, then)


def _pinned(packages: tuple[Package, ...]) -> bytes:
    def line(package: Package) -> str:
        pin = f"{package.name} @ {package.url}" if package.url else f"{package.name}=={package.version}"
        return " ".join([pin, *(f"--hash={value}" for value in package.hashes)])

    return "\n".join(map(line, packages)).encode()


def install(plan: CheckPlan, snapshot: Snapshot) -> Step:
    projects = [snapshot.within(folder) for folder in plan.installs]
    request = {
        "environment": ENVIRONMENT,
        "state": STATE,
        "products": PRODUCTS,
        "only_this_tree": ONLY_THIS_TREE,
        "projects": [[_in_work(project.folder), *manifest.backend(project)] for project in projects],
        "paths": []
        if plan.project in plan.installs
        else [_in_work(plan.project, name) for name in ("", "src")],
    }
    files = scripts(("install.py", "editable.py"), for_old=old.MARK in plan.variables)
    files["request.json"] = json.dumps(request).encode()
    inputs = [_build_inputs(project) for project in projects]
    return Step(
        f"{PYTHON} {SCRIPTS}/install.py {SCRIPTS}/request.json",
        files,
        reuse_key=digest(files, plan.variables, inputs),
        builds_native_code=any(NATIVE_SOURCE.search(path) for each in inputs for path in each),
    )


def _in_work(*parts: str) -> str:
    return posixpath.join(WORK, *parts).rstrip("/")


def _build_inputs(project: Snapshot) -> dict[str, object]:
    """What can change an install. Other files are imported from the work tree, so they need none."""
    inputs: dict[str, object] = {}
    packaging = " ".join(map(project.text, ("pyproject.toml", "setup.py", "setup.cfg")))
    named = set(re.findall(r"[\w.+-]+", packaging))
    for path, entry in project.files.items():
        if BUILD_INPUT.search(path):
            inputs[path] = entry.oid
        elif posixpath.basename(path) in named and not path.endswith(".py"):
            # A build fails without a README that it names, but the wording changes nothing that runs.
            inputs[path] = None if PROSE.search(path) else entry.oid
        elif layout.NO_PROJECT.match(path):
            continue
        elif VERSION_FILE.fullmatch(path):
            inputs[path] = VERSION_LINE.findall(project.text(path))
        elif TOP_LEVEL.fullmatch(path):
            inputs[path] = None
    return inputs


def byte_code(lock: Lock) -> ByteCodeSteps | None:
    if Version(version_of(lock.toolchain, "python")) < Version("3.6"):
        return None
    script, bundle = f"{PYTHON} -I -S {STATE}/byte_code.py", f"{STATE}/{BYTE_CODE}"
    quietly = ">/dev/null 2>&1 </dev/null"
    return ByteCodeSteps(
        f"touch {bundle}; [ ! -s {bundle} ] || {script} lay {bundle} {quietly}",
        f"timeout 60 {script} gather {bundle} {WORK} {OUT}/{BYTE_CODE} {quietly}",
        {"byte_code.py": inside(__file__, "byte_code.py")},
    )


def activate() -> Step:
    """It is given no lock, so it brings the runners for an old Python too."""
    old_files = {f"old/{name}": content for name, content in _runners(for_old=True).items()}
    for_old = f'[ -z "${old.MARK}" ] || {OLD_EXPORTS} PATH="{SCRIPTS}/old:$PATH"'
    return Step(f"{EXPORTS} PYTHONHASHSEED=0\n{for_old}", _runners(for_old=False) | old_files)


def _runners(for_old: bool) -> dict[str, bytes]:
    files = scripts([*(f"run_{name}.py" for name in RUNNERS), "assay_supervisor.py"], for_old)
    for name in RUNNERS:
        files[f"assay-{name}"] = f"#!{VENV}/bin/python\n".encode() + files.pop(f"run_{name}.py")
    return files
