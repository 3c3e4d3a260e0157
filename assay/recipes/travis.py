"""Travis CI."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from assay.history import Snapshot
from assay.recipes import containers, files
from assay.recipes.drafts import LANGUAGES, MOST_LEGS, Draft, Script, combinations, flatten
from assay.recipes.recipe import Service

FILE = re.compile(r"\.travis\.ya?ml")
PHASES = ("before_install", "install", "before_script", "script")
DEFAULT_SCRIPTS = {
    "node_js": "npm test",
    "go": "go test ./...",
    "rust": "cargo test",
    **dict.fromkeys(("c", "cpp"), "./configure && make && make test"),
}


def drafts(root: Snapshot, path: str) -> Iterator[Draft]:
    document = files.yaml(root, path)
    env = document.get("env")
    rows = files.dig(env, "jobs") or files.dig(env, "matrix") if isinstance(env, dict) else env
    axes = {name: document[name] for name in LANGUAGES if name in document} | ({"env": rows} if rows else {})
    included = [*files.items(document, "jobs", "include"), *files.items(document, "matrix", "include")]
    legs = list(islice(combinations(axes), MOST_LEGS)) if axes or not included else []
    for leg in [*legs, *map(files.table, included[:MOST_LEGS])]:
        job = document | {"env": files.items(rows)[:1]} | leg
        if document and "linux" in (files.strings(job, "os") or ["linux"]):
            yield _draft(path, job, flatten([files.dig(env, "global"), job["env"]]))


def _draft(path: str, job: dict[str, Any], assignments: list[str]) -> Draft:
    """Encrypted variables are tables, which `flatten` leaves out."""
    job = {"script": DEFAULT_SCRIPTS.get(files.string(job, "language"))} | job
    lines = [*(f"export {line}" for line in assignments), *flatten([job.get(phase) for phase in PHASES])]
    name = files.string(job, "name") or files.string(job, "stage") or "test"
    draft = Draft(path, name, list(map(Script, lines)), one_shell=True)
    for language in LANGUAGES:
        draft.add_version(language, " ".join(files.strings(job, language)[:1]))
    addons = files.table(job, "addons")
    draft.system_packages += flatten([files.dig(addons, "apt", "packages"), addons.get("apt_packages")])
    named = dict.fromkeys(files.strings(job, "services"), "")
    named |= {key: value for key, value in files.scalars(addons).items() if containers.kind_of(key)}
    kinds = {containers.kind_of(key) or key: version for key, version in named.items()}
    draft.services += [
        Service(kind, version=containers.version_in(version))
        for kind, version in kinds.items()
        if kind not in ("docker", "xvfb")
    ]
    return draft
