"""A work tree has no tags, so build tools that read the version from git are told it."""

import re
from collections.abc import Iterable

from assay.history import Snapshot

VERSION_VARIABLES = {
    r"setuptools.scm|hatch.vcs|flit.scm": "SETUPTOOLS_SCM_PRETEND_VERSION",
    r"\bpbr\b": "PBR_VERSION",
    r"source = .scm.": "PDM_BUILD_SCM_VERSION",
    r"poetry.dynamic.versioning": "POETRY_DYNAMIC_VERSIONING_BYPASS",
    r"uv.dynamic.versioning": "UV_DYNAMIC_VERSIONING_BYPASS",
    r"versioneer|versioningit|dunamai|git.versioning|vcversioner|git.{1,4}describe": "ASSAY_GIT_TAG",
}


def variables(projects: Iterable[Snapshot], version: str | None) -> dict[str, str]:
    text = " ".join(
        project.text(name) for project in projects for name in ("pyproject.toml", "setup.py", "setup.cfg")
    )
    used = [variable for pattern, variable in VERSION_VARIABLES.items() if re.search(pattern, text)]
    return dict.fromkeys(used, version or "0.0.0")
