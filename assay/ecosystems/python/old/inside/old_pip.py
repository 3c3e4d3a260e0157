"""old_pip.py lock|install REQUEST: drive an old Python's pip, against an index of the commit's day."""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

from dated_index import STAND_IN_VERSION, DatedIndex, fetch, listed_files  # type: ignore[import-not-found]

INSTALLERS, DOWNLOADS = "/tmp/installers", Path("/tmp/files")
# The last releases that run on all three Pythons. pip's old resolver is that of the commits' day.
WHEELS = {
    "pip": "pip-19.1.1-py2.py3-none-any.whl",
    "setuptools": "setuptools-43.0.0-py2.py3-none-any.whl",
    "wheel": "wheel-0.33.6-py2.py3-none-any.whl",
}
NOT_FOUND = re.compile(r"No matching distribution found for ([\w.-]+)")
COLLECTED = re.compile(r"^\s*Collecting ([\w.-]+)", re.M)
VERSION = re.compile(r"-(\d[^-]*)(-.*\.whl|(-\w+)?\.(tar\.\w+|tgz|zip))$")


class Pip:
    def __init__(self, request: dict[str, Any]) -> None:
        self.index = DatedIndex(request["day"], request["floors"], request.get("excluded", []))
        self._python = request["python"]
        for name, file in WHEELS.items():
            if not (listed := listed_files(name).get(file)):
                sys.exit(f"Because {name} was not found as {file}, this Python has no installer.")
            with fetch(listed.url) as response, zipfile.ZipFile(io.BytesIO(response.read())) as wheel:
                wheel.extractall(INSTALLERS)
        # For `setup_requires`, which setuptools fetches by itself.
        (Path.home() / ".pydistutils.cfg").write_text(f"[easy_install]\nindex_url = {self.index.url}\n")

    def run(self, base: str, *arguments: str) -> tuple[bool, str]:
        variables = {
            "PYTHONPATH": INSTALLERS,
            "PYTHONUSERBASE": base,
            "PYTHONWARNINGS": "ignore",
            "PIP_INDEX_URL": self.index.url,
            "PIP_NO_CACHE_DIR": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "no_proxy": "127.0.0.1",
        }
        command = [self._python, "-m", "pip", *arguments, "--no-build-isolation", "--progress-bar=off"]
        done = subprocess.run(
            command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        print(log := done.stdout.decode(errors="replace"), flush=True)
        return done.returncode == 0, log


def lock(request: dict[str, Any]) -> None:
    """Failures are put in uv's words, by which the search knows whom to blame."""
    pip = Pip(request)
    # What is named first wins, so no bound on an excluded package matters.
    Path("/tmp/wanted").write_text("\n".join((*request["excluded"], *request["requirements"])))
    Path("/tmp/bounds").write_text("\n".join(request["constraints"]))
    succeeded, log = pip.run("/tmp/none", "download", "-r/tmp/wanted", "-c/tmp/bounds", f"-d{DOWNLOADS}")
    if not succeeded:
        if absent := NOT_FOUND.search(log):
            sys.exit(f"Because {absent[1]} was not found")
        sys.exit(f"Failed to build `{COLLECTED.findall(log)[-1]}`" if "egg_info" in log else 1)
    packages, undated, from_source = [], [], False
    for path in sorted(DOWNLOADS.iterdir()):
        (name, file), version = pip.index.served[path.name], VERSION.search(path.name)
        if version and version[1] != STAND_IN_VERSION:
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
            number = version[1] + (version[3] or "")
            packages.append({"name": name, "version": number, "hashes": [f"sha256:{digest}"]})
            undated += [] if file.uploaded else [name]
            from_source |= path.suffix != ".whl"
    dated = len(undated) < len(packages) or not packages
    found = {"packages": packages, "from_source": from_source, "dated": dated, "undated": undated * dated}
    Path(request["output"]).write_text(json.dumps(found))


def install(request: dict[str, Any]) -> None:
    pip = Pip(request)

    def installs(base: str, lines: list[str]) -> bool:
        Path("/tmp/pins").write_text("\n".join(lines))
        fixed = ("--user", "--no-deps", "--ignore-installed", "--no-warn-script-location", "-r/tmp/pins")
        return pip.run(base, "install", *fixed)[0]

    for base, lines in request["folders"].items():
        # One at a time where all at once fail, and again while that helps: a setup.py may import another.
        left = [] if not lines or installs(base, lines) else lines
        while left:
            before, left = left, [line for line in left if not installs(base, [line])]
            if left == before:
                names = [line.partition("==")[0] for line in left]
                blamed = (f"Failed to build `{names[0]}`", *(f"Does not build: {name}" for name in names))
                sys.exit("\n".join(blamed))


if __name__ == "__main__":
    {"lock": lock, "install": install}[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text()))
