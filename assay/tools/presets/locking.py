"""Locking a release of a preset, in a sandbox. It reads package metadata only, and runs no package's code."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Mapping

from assay import toolchains
from assay.cache import Cache
from assay.ecosystems.base import DOWNLOADS, SCRIPTS, Step
from assay.ecosystems.python.resolver import UV
from assay.environments import Environments
from assay.errors import InputError
from assay.records.lock import Lock
from assay.sandbox import OUT
from assay.tools.presets import PYTHON, Preset
from assay.tools.presets.install import RUNTIMES

_PLATFORMS = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28")
# The preset's constraints suit the shipped release. Another may rule them out, and then goes without.
_PIP = f"""\
resolve() {{
  for platform in {" ".join(_PLATFORMS)}; do
    uv pip compile {SCRIPTS}/requirements.in "$@" --quiet --format pylock.toml --only-binary :all: \
      --python-version {PYTHON} --python-platform $platform >{OUT}/$platform || return 1
  done
}}
resolve --constraints {SCRIPTS}/constraints.txt || resolve
"""
_NPM = f"""\
set -e
cp {SCRIPTS}/package.json .
npm install --package-lock-only --ignore-scripts --no-audit --no-fund --omit-lockfile-registry-resolved \
  --cache {DOWNLOADS}/npm
cp package-lock.json {OUT}
"""


def lock_release(preset: Preset, cache: Cache, environments: Environments) -> bytes:
    """The lock holds hashes, and no address."""
    if preset.installer == "pip":
        wanted = {
            "requirements.in": f"{preset.package}=={preset.version}\n".encode(),
            "constraints.txt": "\n".join(preset.constraints).encode(),
        }
        step = Step(_PIP, wanted, helpers=(UV,))
    else:
        step = Step(_NPM, {"package.json": preset.package_json().encode()})
    toolchain = toolchains.solve(cache, [RUNTIMES[preset.runtime]])
    lock = Lock(ecosystem="custom", platform=toolchains.host_platform(), toolchain=toolchain)
    result = environments.ask(step, lock, online=True)
    if not result.succeeded:
        raise InputError(
            f"{preset.package} {preset.version} could not be resolved:\n{result.log[-1500:].strip()}",
            "Check `version` against the releases in your package index.",
        )
    return _pip_lock(result.files) if preset.installer == "pip" else _npm_lock(preset, result.files)


def _pip_lock(resolutions: Mapping[str, bytes]) -> bytes:
    """Only the hashes of files that a sandbox could install, which keeps the lock short."""
    hashes: dict[str, set[str]] = defaultdict(set)
    for platform in _PLATFORMS:
        for package in tomllib.loads(resolutions[platform].decode())["packages"]:
            pin = f"{package['name']}=={package['version']}"
            hashes[pin] |= {f"--hash=sha256:{wheel['hashes']['sha256']}" for wheel in package["wheels"]}
    return "".join(f"{pin} {' '.join(sorted(hashes[pin]))}\n" for pin in sorted(hashes)).encode()


def _npm_lock(preset: Preset, files: Mapping[str, bytes]) -> bytes:
    found = json.loads(files["package-lock.json"])["packages"][f"node_modules/{preset.package}"]["version"]
    if found != preset.version:  # npm takes 2.1 for a range
        raise InputError(f"{preset.package} has no release {preset.version}.", f"Did you mean {found}?")
    return files["package-lock.json"]
