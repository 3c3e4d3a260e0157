"""The scripts that compile a package's tests and activate the toolchain."""

import shlex
from collections import defaultdict

from assay.ecosystems.base import ENVIRONMENT, SCRIPTS, WARM, Step
from assay.ecosystems.rust import features, manifests
from assay.ecosystems.rust.manifests import CargoTarget
from assay.ecosystems.rust.modules import places
from assay.ecosystems.rust.selection import REPORT_FORMAT
from assay.ecosystems.scripts import USE_PREFIX, inside, list_products
from assay.history import Snapshot
from assay.records.task import CheckPlan
from assay.sandbox import STATE

BUILT = f"{STATE}/built"
HOSTS = ("X86_64_UNKNOWN_LINUX_GNU", "AARCH64_UNKNOWN_LINUX_GNU")
ACTIVATE = f"""\
export CARGO_HOME={STATE}/cargo CARGO_TARGET_DIR={WARM}/target CARGO_NET_OFFLINE=true CARGO_TERM_COLOR=never
export CARGO_INCREMENTAL=1 CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0 INSTA_UPDATE=no
export RUSTC_WRAPPER={SCRIPTS}/assay-rustc ASSAY_BUILT={BUILT}
export {" ".join(f"CARGO_TARGET_{host}_LINKER=cc" for host in HOSTS)}
mkdir -p "$CARGO_HOME" "$CARGO_TARGET_DIR" && cp {ENVIRONMENT}/cargo-config.toml "$CARGO_HOME/config.toml"
{USE_PREFIX}"""


def activate() -> Step:
    return Step(ACTIVATE, _programs(assay_rustc="rustc.sh", assay_cargo_test="run_tests.sh"))


def compile_tests(plan: CheckPlan, snapshot: Snapshot) -> Step | None:
    """A program for each crate that holds selected files, or the compiler's complaint."""
    if plan.report_format != REPORT_FORMAT:
        return None
    package = snapshot.within(plan.project)
    modules, notes = _modules(package, plan.selection)
    known = manifests.features(manifests.manifest(package))  # the control's parent may lack one
    asked = plan.variables.get(features.VARIABLE, "").replace(",", " ").split()
    wanted = {name for name in asked if name in known or "/" in name}
    wanted |= {name for target in modules for name in target.required_features}
    options = ["--no-default-features"] if "-default" in asked else []
    options += ["--features", ",".join(sorted(wanted))] if wanted else []
    lines = [
        ACTIVATE,
        f"export {' '.join(f'CARGO_TARGET_{host}_RUNNER={SCRIPTS}/assay-record' for host in HOSTS)}",
        f". {SCRIPTS}/assay-compile",
        *(shlex.join(["unloadable", prefix, note]) for prefix, note in notes.items()),
        f"cd {shlex.quote(f'./{plan.project}')}",
    ]
    if len(modules) > 1:  # side by side, as far as they compile
        flags = [flag for target in modules for flag in target.flags]
        lines.append(f"{shlex.join(['cargo', 'test', '--no-run', *options, *flags])} >/dev/null 2>&1")
    for target, names in modules.items():
        filters = "" if "" in names else " ".join(f"{name}::" for name in sorted(names))
        kind = "libtest" if target.harness else "program"
        lines.append(shlex.join(["compile", target.root, kind, filters, *options, *target.flags]))
    files = _programs(assay_rustc="rustc.sh", assay_compile="compile.sh", assay_record="record.sh")
    return Step("\n".join([*lines, "finish", list_products(BUILT)]), files, compiles=True)


def _modules(
    package: Snapshot, selection: tuple[str, ...]
) -> tuple[dict[CargoTarget, set[str]], dict[str, str]]:
    """The modules to run in each crate, and why some cannot load, by the start of their tests' ids."""
    targets = manifests.targets(package)
    notes: dict[str, str] = {}
    modules: dict[CargoTarget, set[str]] = defaultdict(set)
    for path in selection:
        found = places(package, targets, path)
        declared = [place for place in found if place.declared]
        for place in declared or found[:1]:
            modules[place.target].add(place.module)
        if not declared:
            # Where the crate itself is new, or its manifest is broken, nothing loads.
            prefixes = [f"{place.target.root}::{place.module}" for place in found] or [""]
            notes |= dict.fromkeys(prefixes, f"error: {path} is not part of any crate")
    return modules, notes


def _programs(**sources: str) -> dict[str, bytes]:
    return {name.replace("_", "-"): inside(__file__, source) for name, source in sources.items()}
