"""Prisma's client is generated from a schema that a fix may change, so it is made anew for each run."""

import posixpath
import shlex

from assay.ecosystems.javascript.packages import NodeWorkspace, dependencies
from assay.sandbox import WORK

USUAL_SCHEMAS = ("schema.prisma", "prisma/schema.prisma")
# Generating needs no engine for migrations, but would try to download one that is missing.
GENERATE = (
    "CHECKPOINT_DISABLE=1 PRISMA_SCHEMA_ENGINE_BINARY=/bin/true timeout 120 npx --no-install prisma generate"
)


def steps(workspace: NodeWorkspace) -> tuple[str, ...]:
    """They may fail: most tests do without the client, and the others show it."""
    found = []
    for folder, package in workspace.manifests.items():
        files = workspace.snapshot.within(folder).files
        schemas = [path for path in files if posixpath.basename(path) == "schema.prisma"]
        if "prisma" in dependencies(package) and schemas:
            is_configured = "prisma" in package or any(path.startswith("prisma.config.") for path in files)
            finds_it = is_configured or any(path in files for path in USUAL_SCHEMAS)
            option = "" if finds_it else shlex.quote(f"--schema={min(schemas, key=len)}")
            found.append(f"cd {shlex.quote(f'{WORK}/{folder}')} && {GENERATE} {option} </dev/null || :")
    return tuple(found)
