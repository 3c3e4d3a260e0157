"""The scripts that lock and fetch a project's artifacts, compile it and activate the toolchain."""

import shlex
from collections.abc import Mapping

from assay.ecosystems.base import ENVIRONMENT, PRODUCTS, SCRIPTS, TOOLCHAIN, WARM, Index, Step
from assay.ecosystems.java import artifacts
from assay.ecosystems.java.halves import is_code
from assay.ecosystems.java.selection import REPORT_FORMAT
from assay.ecosystems.scripts import USE_PREFIX, inside, locked_files, user_setup
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan
from assay.sandbox import OUT, STATE, WORK

# With fewer source files, compiling them for each run costs less than starting the tool once more.
WORTH_COMPILING_AHEAD = 50
PLACES = f"""\
export ASSAY_TOOLCHAIN={TOOLCHAIN} ASSAY_SCRIPTS={SCRIPTS} ASSAY_STATE={STATE} ASSAY_WORK={WORK}
. {SCRIPTS}/jvm.sh"""
ONLINE = f"set -e\n{PLACES}\n. {SCRIPTS}/online.sh"
ACTIVATE = f"{PLACES}\nuse_environment {ENVIRONMENT} {WARM}\n{USE_PREFIX}"
ALWAYS = ("jvm.sh", "build.sh", "init.gradle")
WHEN_ONLINE = ("online.sh", "Network.java", "TestsOnly.java", "PomReader.java", "Fetch.java", "fetch.gradle")


def resolve(
    lock: Lock, module: str, source_sets: list[str], variables: Mapping[str, str], repositories: str
) -> Step:
    """Builds the module online, and leaves the checksums of all that was fetched for it."""
    exports = shlex.join(f"{name}={value}" for name, value in variables.items())
    folders = shlex.join(f"src/{name}" for name in source_sets)
    script = f"""{ONLINE}
        {user_setup(lock)}
        export {exports}
        cd {WORK}/{shlex.quote(module)}
        resolve {OUT}/checksums {folders}"""
    return Step(script, _files(*ALWAYS, *WHEN_ONLINE), indexes=_indexes(repositories))


def build(lock: Lock) -> Step:
    # Maven reads the first name in its local repository, and Gradle the second in a remote one.
    name = (
        "maven-metadata-local.xml" if any(p.name == "maven" for p in lock.toolchain) else "maven-metadata.xml"
    )
    files = {
        **_files(*ALWAYS, *WHEN_ONLINE),
        **locked_files(lock),
        **{
            f"indexes/{folder}/{name}": text.encode()
            for folder, text in artifacts.indexes(lock.packages).items()
        },
        "artifacts": artifacts.listing(lock.packages).encode(),
    }
    return Step(
        f"{ONLINE}\nfill_environment\n{user_setup(lock)}",
        files,
        indexes=_indexes(lock.files.get("repositories", "")),
        stored=tuple(package.hashes[0].removeprefix("sha256:") for package in lock.packages),
    )


def _indexes(repositories: str) -> tuple[Index, ...]:
    pairs = (line.partition(" ") for line in repositories.splitlines())
    return tuple(Index(url, name, sole=False) for url, _, name in pairs)


def compile_ahead(plan: CheckPlan, snapshot: Snapshot) -> Step | None:
    """The test command compiles by itself whatever this leaves undone."""
    files = snapshot.within(plan.variables.get("ASSAY_BUILD_ROOT", "")).files
    slow_scripts = plan.variables.get("ASSAY_BUILD") == "gradle" and any(
        path.endswith(".gradle.kts") or path.startswith("buildSrc/") for path in files
    )
    is_large = sum(map(is_code, files)) >= WORTH_COMPILING_AHEAD
    if plan.report_format != REPORT_FORMAT or not (is_large or slow_scripts):
        return None
    script = f"""{ACTIVATE}
        . {SCRIPTS}/build.sh
        cd {shlex.quote(f"./{plan.project}")} || exit
        compile_ahead {WARM} {PRODUCTS} {shlex.join(plan.selection)}"""
    return Step(script, _files(*ALWAYS, "wrappers.sh"), compiles=True)


def activate() -> Step:
    return Step(
        ACTIVATE, {**_files(*ALWAYS, "wrappers.sh"), "assay-java-test": inside(__file__, "run_tests.sh")}
    )


def _files(*names: str) -> dict[str, bytes]:
    return {name: inside(__file__, name) for name in names}
