"""For maintainers: `python -m assay.tools.presets.relock NAME...` after changing a preset's version.

It needs uv and npm. It reads package metadata only, and runs no package's code.
"""

import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

from assay.tools.presets import PYTHON, Preset, load_preset

PLATFORMS = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28")
DEADLINE_SECONDS = 900


def lock_pip(preset: Preset) -> str:
    """Only the hashes of files that a sandbox could install, which keeps the lock short."""
    wanted = "\n".join([f"{preset.package}=={preset.version}", *preset.constraints])
    hashes: dict[str, set[str]] = defaultdict(set)
    for platform in PLATFORMS:
        command = ["uv", "pip", "compile", "-", "--quiet", "--format=pylock.toml", "--only-binary=:all:"]
        command += [f"--python-version={PYTHON}", f"--python-platform={platform}"]
        resolved = subprocess.check_output(command, input=wanted, text=True, timeout=DEADLINE_SECONDS)
        for package in tomllib.loads(resolved)["packages"]:
            pin = f"{package['name']}=={package['version']}"
            hashes[pin] |= {wheel["hashes"]["sha256"] for wheel in package["wheels"]}
    return "".join(
        " ".join([pin, *(f"--hash=sha256:{each}" for each in sorted(hashes[pin]))]) + "\n"
        for pin in sorted(hashes)
    )


def lock_npm(preset: Preset) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text(preset.package_json())
        command = ["npm", "install", "--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund"]
        command.append("--omit-lockfile-registry-resolved")
        subprocess.run(command, cwd=folder, check=True, timeout=DEADLINE_SECONDS)
        return Path(folder, "package-lock.json").read_text()


if __name__ == "__main__":
    for preset in map(load_preset, sys.argv[1:]):
        preset.lock.write_text(lock_pip(preset) if preset.installer == "pip" else lock_npm(preset))
