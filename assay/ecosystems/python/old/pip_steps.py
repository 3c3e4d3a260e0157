"""The online steps for an old Python. An environment is a user's site, since 2.7 has no `venv`."""

import json
from collections.abc import Mapping

from assay.ecosystems.base import HELPERS, SCRIPTS, TOOLCHAIN, Step
from assay.ecosystems.python.old.requirements import FLOORS
from assay.ecosystems.scripts import inside
from assay.sandbox import OUT

DRIVER = "python 3.12.*"
LOCKED = "locked.json"
_PYTHON = f"{TOOLCHAIN}/bin/python"
_MAKE_SITE = f"""\
make_site() {{
  mkdir -p "$1/bin" "$(PYTHONUSERBASE=$1 {_PYTHON} -m site --user-site)"
  printf '#!/bin/sh\\nPYTHONUSERBASE=%s exec {_PYTHON} "$@"\\n' "$1" >"$1/bin/python"
  chmod +x "$1/bin/python"
}}"""


def locking(request: Mapping[str, object], day: str, floors: Mapping[str, str]) -> Step:
    return _step("lock", {**request, "output": f"{OUT}/{LOCKED}"}, day, floors)


def building(pins: Mapping[str, list[str]], day: str | None, floors: Mapping[str, str], then: str) -> Step:
    """`pins` are the lines to install in each folder."""
    step = _step("install", {"folders": pins}, day, floors)
    lines = ("set -e", _MAKE_SITE, *(f"make_site {folder}" for folder in pins), step.script, then)
    return Step("\n".join(lines), step.files, step.helpers)


def _step(action: str, request: Mapping[str, object], day: str | None, floors: Mapping[str, str]) -> Step:
    files = {name: inside(__file__, name) for name in ("old_pip.py", "dated_index.py")}
    files["request.json"] = json.dumps(
        {**request, "python": _PYTHON, "day": day, "floors": {**floors, **FLOORS}}
    ).encode()
    return Step(
        f"{HELPERS}/bin/python {SCRIPTS}/old_pip.py {action} {SCRIPTS}/request.json", files, (DRIVER,)
    )
