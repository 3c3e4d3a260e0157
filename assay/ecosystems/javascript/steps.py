"""The scripts that install a project's dependencies, run its build scripts and activate the environment."""

import json
import shlex
from collections.abc import Mapping

from assay.ecosystems.base import (
    DOWNLOADS,
    ENVIRONMENT,
    HELPERS,
    PRODUCTS,
    SCRIPTS,
    TOOLCHAIN,
    WARM,
    Step,
)
from assay.ecosystems.javascript.halves import WITH_THE_TESTS
from assay.ecosystems.javascript.packages import build_script, manifest
from assay.ecosystems.javascript.registries import indexes
from assay.ecosystems.paths import matcher
from assay.ecosystems.scripts import LOCKED, USE_PREFIX, inside, locked_files, user_setup
from assay.ecosystems.search import version_of
from assay.history import Snapshot
from assay.history.git import encode
from assay.records.lock import Lock
from assay.records.task import CheckPlan
from assay.sandbox import STATE, WORK

OLDEST_MODERN = 18  # the npm of an older Node cannot read every lock file
REPORTERS = (
    "jest_reporter.js",
    "mocha_hooks.js",
    "node_reporter.js",
    "vitest_reporter.mjs",
    "jasmine_helper.js",
    "karma_settings.js",
    "tape_hooks.js",
)
QUIET = (
    "export npm_config_update_notifier=false npm_config_audit=false npm_config_fund=false"
    " npm_config_manage_package_manager_versions=false pnpm_config_pm_on_fail=ignore COREPACK_ENABLE_STRICT=0"
    " YARN_IGNORE_PATH=1 YARN_ENABLE_TELEMETRY=0 SKIP_YARN_COREPACK_CHECK=1"
)
ONLINE = f"""\
{QUIET} npm_config_cache={DOWNLOADS}/npm npm_config_engine_strict=false
[ -z "$npm_config_registry" ] || export pnpm_config_registry="$npm_config_registry"
[ ! -f {SCRIPTS}/npmrc ] || cp {SCRIPTS}/npmrc ~/.npmrc
modern() {{ PATH="{HELPERS}/bin:$PATH" "$@"; }}"""
# Not `npm ci`, which also demands an entry in the lock for every other platform's binary.
NPM_INSTALL = "modern npm install --no-save --package-lock --ignore-scripts --force --include=dev"
# yarn counts unpacking against its time limit, which a large package on a busy machine overruns.
INSTALLS = {
    "npm": f"modern node {SCRIPTS}/registries.js npm\n{NPM_INSTALL}",
    "yarn": f"""modern node {SCRIPTS}/registries.js yarn
        modern yarn install --frozen-lockfile --ignore-scripts --ignore-engines --non-interactive \\
          --no-progress --production=false --cache-folder {DOWNLOADS}/yarn \\
          --network-timeout 900000""",
    "berry": f"""modern node {SCRIPTS}/registries.js berry
        export YARN_NODE_LINKER=node-modules YARN_ENABLE_SCRIPTS=0 YARN_ENABLE_GLOBAL_CACHE=1
        YARN_GLOBAL_FOLDER={DOWNLOADS}/berry modern yarn install --immutable""",
    "pnpm": f"""CI=true modern pnpm install --frozen-lockfile --ignore-scripts --reporter=append-only \\
          --store-dir={DOWNLOADS}/pnpm --package-import-method=copy""",
}
# Each node_modules is a real folder of links, as runners and bundlers write their caches there.
# Only a tool's sandbox has a WARM: what the build scripts made of the tree that it starts from.
ACTIVATE = f"""\
cp -RPn {ENVIRONMENT}/links/. {WARM}{WORK}/. {WORK} 2>/dev/null
ln -s {ENVIRONMENT}/tree {STATE}/tree
{QUIET} npm_config_offline=true
export npm_config_verify_deps_before_run=false pnpm_config_verify_deps_before_run=false
[ ! -d {ENVIRONMENT}/manager/node_modules/@yarnpkg ] || export YARN_NODE_LINKER=node-modules
export PATH="{ENVIRONMENT}/manager/node_modules/.bin:$PATH:{WORK}/node_modules/.bin"
{USE_PREFIX}"""


def helpers(lock: Lock) -> tuple[str, ...]:
    is_modern = int(version_of(lock.toolchain, "nodejs").partition(".")[0]) >= OLDEST_MODERN
    return () if is_modern else ("nodejs 22.*",)


def build(lock: Lock) -> Step:
    """Packages' own scripts run last, on the project's Node, and may fail: many only fetch a browser."""
    install = json.loads(lock.files["install.json"])
    script = f"""set -e
        {ONLINE}
        cp -R {LOCKED}/. {STATE}
        if [ -d {STATE}/manager ]; then
          cd {STATE}/manager
          {NPM_INSTALL}
          modern npm rebuild --ignore-scripts=false
        fi
        export PATH="{STATE}/manager/node_modules/.bin:$PATH"
        {_installing(install["outer"]) if "outer" in install else ""}
        {_installing(install)}
        npm_config_nodedir={TOOLCHAIN} node {SCRIPTS}/finish_install.js {STATE} {ENVIRONMENT} {WORK}
        {user_setup(lock)}"""
    programs = {name: inside(__file__, name) for name in ("registries.js", "finish_install.js")}
    return Step(script, {**locked_files(lock), **programs}, helpers(lock), indexes=indexes(lock.files))


def _installing(workspace: Mapping[str, str]) -> str:
    return f"""cd {shlex.quote(f"{STATE}/tree/{workspace['root']}")}
        {INSTALLS[workspace["manager"]]}
        [ ! -d patches ] || [ ! -x node_modules/.bin/patch-package ] || node_modules/.bin/patch-package"""


def run_build_scripts(plan: CheckPlan, snapshot: Snapshot) -> Step | None:
    """A build that fails shows in the tests that miss its output. It cannot overwrite the tests."""
    if not plan.installs:
        return None
    lines = [f"rm -rf {WARM}{WORK}", ACTIVATE, f"touch {STATE}/started && sleep 0.02"]
    for folder in plan.installs:
        if script := build_script(manifest(snapshot, folder)):
            lines.append(f"(cd {shlex.quote(f'./{folder}')} && npm run {script})")
    is_protected = matcher((*plan.protected.paths, *WITH_THE_TESTS, "package.json"))
    protected = "".join(f"{WORK[1:]}/{path}\n" for path in snapshot.files if is_protected(path))
    passed_over = " -o ".join(f"-name {shlex.quote(name)}" for name in ("node_modules", *WITH_THE_TESTS))
    lines.append(
        rf"cd / && find {WORK[1:]} \( {passed_over} \) -prune -o ! -type d -cnewer {STATE}/started -print0 |"
        f" grep -zvxFf {SCRIPTS}/protected >>{PRODUCTS}\n"
        f"tar -c --null -T {PRODUCTS} | tar -x -C {WARM}"
    )
    return Step("\n".join(lines), {"protected": encode(protected)}, compiles=True)


def activate() -> Step:
    files = {name: inside(__file__, name) for name in ("runners.js", "events.js", *REPORTERS)}
    return Step(ACTIVATE, {"assay-js-test": inside(__file__, "run_tests.js"), **files})
