"""The scripts that fetch a project's modules, compile its tests and activate the toolchain."""

import posixpath
import shlex
from collections.abc import Iterable, Mapping
from datetime import date

from assay.ecosystems.base import DOWNLOADS, ENVIRONMENT, SCRIPTS, TOOLCHAIN, WARM, Step
from assay.ecosystems.go.gopath import ROOT
from assay.ecosystems.go.selection import REPORT_FORMAT, import_path
from assay.ecosystems.scripts import LOCKED, USE_PREFIX, inside, list_products, locked_files, user_setup
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, WORK

BUILT = f"{STATE}/built"
GOPATH = "gopath"  # the file of a lock that lists what GOPATH holds
# What nearly every test binary links. More would slow each new toolchain, to spare only its first build.
PRECOMPILED = "testing testing/internal/testdeps"
COMMON = "export GOTOOLCHAIN=local GOTELEMETRY=off"
ACTIVATE = f"""\
{COMMON} GOROOT={TOOLCHAIN}/go GOMODCACHE={ENVIRONMENT}/modules GOCACHE={WARM} GOPROXY=off GOSUMDB=off
export ASSAY_BUILT={BUILT}
mkdir -p {WARM} && cp -rsn {TOOLCHAIN}/go-cache/. {WARM} 2>/dev/null
if [ -n "${ROOT}" ]; then
  export GO111MODULE=off GOPATH={STATE}/gopath:{WORK}/Godeps/_workspace:{ENVIRONMENT}/gopath
  mkdir -p "{STATE}/gopath/src/${{{ROOT}%/*}}" && ln -sn {WORK} "{STATE}/gopath/src/${ROOT}"
  cd "{STATE}/gopath/src/${ROOT}"
fi
{USE_PREFIX}"""
# Go touches an entry that it uses if it is over an hour old, which tells the live ones from the rest.
AGE_CACHE = f"find {WARM} -type f -exec touch -d '2 hours ago' {{}} +"
TRIM_CACHE = f"""\
find {WARM} -type l -delete
size() {{ find {WARM} -type f -mmin "$1" -print0 | du -ck --files0-from=- | tail -n 1 | cut -f 1; }}
[ "$(size +100)" -lt $((2 * $(size -100) + 16384)) ] || find {WARM} -type f -mmin +100 -delete"""


def finish_toolchain() -> Step:
    """Since 1.20 Go ships no compiled standard library, and since 1.25 no compiled `test2json`."""
    return Step(
        f"""set -e
        {COMMON} GOROOT="$PWD/go" GOCACHE={OUT}/go-cache CGO_ENABLED=0
        go/bin/go build {PRECOMPILED}
        mkdir {OUT}/bin
        cp go/pkg/tool/*/test2json {OUT}/bin 2>/dev/null || go/bin/go build -o {OUT}/bin cmd/test2json
        rm -f {OUT}/go-cache/trim.txt"""
    )


def build(lock: Lock) -> Step:
    script = f"""set -e
        {COMMON} GOROOT={TOOLCHAIN}/go GOFLAGS=-modcacherw
        fetch() {{
          cd "{LOCKED}/$1/$(cat {LOCKED}/project)" && GOMODCACHE={STATE}/modules go mod download
        }}
        mkdir {STATE}/modules
        [ ! -d {LOCKED}/commit ] || fetch commit
        [ ! -d {LOCKED}/parent ] || fetch parent || echo "The parent's modules cannot be had."
        [ ! -f {LOCKED}/{GOPATH} ] ||
          GOMODCACHE={DOWNLOADS} assay-gopath fetch {STATE}/gopath {LOCKED}/{GOPATH}
        rm -rf {STATE}/modules/cache/vcs {STATE}/modules/cache/download/sumdb  # clones hold later commits
        {user_setup(lock)}"""
    return Step(script, {**locked_files(lock), "assay-gopath": inside(__file__, "gopath.sh")})


def resolve_gopath(root: str, day: date, imports: Iterable[str], pins: Mapping[str, str]) -> Step:
    script = f"""{COMMON} GOROOT={TOOLCHAIN}/go GOFLAGS=-modcacherw GOMODCACHE={DOWNLOADS}/modules
        assay-gopath resolve {DOWNLOADS}/gopath {root} {day:%Y%m%d} {SCRIPTS}/imports {SCRIPTS}/pins \\
          >{OUT}/{GOPATH}"""
    files = {
        "assay-gopath": inside(__file__, "gopath.sh"),
        "imports": "\n".join(sorted(imports)).encode(),
        "pins": "".join(f"{name} {pins[name]}\n" for name in sorted(pins)).encode(),
    }
    return Step(script, files)


def compile_tests(plan: CheckPlan, snapshot: Snapshot) -> Step | None:
    """A binary for each package, or the compiler's complaint. vet is left out: it is no test."""
    if plan.report_format != REPORT_FORMAT:
        return None
    lines = [AGE_CACHE, ACTIVATE, f"cd {shlex.quote(f'./{plan.project}')} || exit"]
    for folder in sorted({posixpath.dirname(path) for path in plan.selection}):
        place = shlex.quote(f"{BUILT}/{folder}")
        in_gopath = posixpath.join(plan.variables[ROOT], folder).rstrip("/") if ROOT in plan.variables else ""
        name = shlex.quote(in_gopath or import_path(snapshot, plan.project, folder))
        lines += [
            f"mkdir -p {place} && echo {name} >{place}/.name",
            f"go test -c -vet=off -ldflags='-s -w' -o {place}/.test {shlex.quote(f'./{folder}')}"
            f" >{place}/.errors 2>&1 && rm {place}/.errors",
        ]
    return Step(
        "\n".join([*lines, f"mkdir -p {BUILT}", list_products(BUILT), TRIM_CACHE]),
        compiles=True,
        warm_fits_any_packages=True,
    )


def activate() -> Step:
    return Step(ACTIVATE, {"assay-go-test": inside(__file__, "run_tests.sh")})
