"""Installing a preset once, in a sandbox, into folders that every trial mounts read-only."""

from pathlib import Path

from assay import toolchains
from assay.cache import Cache
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import DOWNLOADS, SCRIPTS, Step
from assay.ecosystems.python.resolver import UV
from assay.environments import Environments
from assay.errors import AssayError
from assay.records.base import digest
from assay.records.lock import Lock
from assay.sandbox import STATE, Layer
from assay.tools.folder import TOOL_FOLDER
from assay.tools.presets import PYTHON, Preset

RUNTIMES = {"python": f"python {PYTHON}.*", "node": "nodejs 22.*"}
_BUILT = f"{STATE}/tool"
_PIP = f"""\
set -e
uv venv --quiet --relocatable --python /opt/assay/runtimes/python/bin/python {_BUILT}
uv pip install --quiet --python {_BUILT}/bin/python --link-mode copy --compile-bytecode \
  --require-hashes --no-deps --no-build -r {SCRIPTS}/requirements.txt
"""
# Not `npm ci`, which also demands an entry in the lock for every other platform's binary.
_NPM = f"""\
set -e
mkdir {_BUILT} && cd {_BUILT} && cp {SCRIPTS}/package*.json .
npm install --no-save --no-audit --no-fund --cache {DOWNLOADS}/npm
"""


def runtime(name: str, cache: Cache, environments: Environments) -> Layer:
    """Never on a trial's PATH, where `python` and `node` must be the project's own."""
    finish = ECOSYSTEMS["python"].finish_toolchain() if name == "python" else None
    packages = toolchains.solve(cache, [RUNTIMES[name]])
    return environments.toolchain_layer(packages, f"/opt/assay/runtimes/{name}", finish)


def programs(preset: Preset, cache: Cache, environments: Environments) -> Layer:
    return environments.toolchain_layer(
        toolchains.solve(cache, preset.programs), "/opt/assay/runtimes/programs"
    )


def install(preset: Preset, lock: Path, cache: Cache, environments: Environments) -> tuple[Layer, Layer]:
    """The preset's interpreter, and its packages."""
    interpreter = runtime(preset.runtime, cache, environments)
    locked = {lock.name: lock.read_bytes()}

    def build(folder: Path) -> None:
        if preset.installer == "pip":
            step = Step(_PIP, locked, helpers=(UV,))
        else:
            step = Step(_NPM, {**locked, "package.json": preset.package_json().encode()})
        nothing_else = Lock(ecosystem="custom", platform=toolchains.host_platform())
        if failure := environments.build_into(folder, step, nothing_else, (interpreter,)):
            raise AssayError(
                f"{preset.name} {preset.version} could not be installed:\n{failure.log[-1500:]}",
                "Check the network and your package index, then repeat the command.",
            )

    key = digest(locked, interpreter.key)[:24]
    return interpreter, Layer(key, cache.entry("tools", key, build) / "tool", TOOL_FOLDER)
