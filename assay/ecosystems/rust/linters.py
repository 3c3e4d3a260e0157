"""rustfmt and Clippy, where a project configures or calls them. Both come with the task's toolchain."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from assay.ecosystems.invocations import Automation
from assay.ecosystems.linting import LintedProject, Linter
from assay.ecosystems.paths import nearest
from assay.ecosystems.rust import features, manifests
from assay.records.lint import LintFinding
from assay.sandbox import WORK

_RUSTFMT, _CLIPPY = ("rustfmt.toml", ".rustfmt.toml"), ("clippy.toml", ".clippy.toml")
SETTINGS = (*_RUSTFMT, *_CLIPPY, "Cargo.toml", ".cargo/")
_LEVELS = "-[ADWF]|--(allow|deny|warn|forbid)"
# The task's own, as its environment may lack what the others need.
_AS_OPTIONS = "s/^-default$/--no-default-features/; t; s/^./--features=&/"
_FEATURES = f"$(echo ${features.VARIABLE} | tr , '\\n' | sed '{_AS_OPTIONS}')"


def linters(project: LintedProject) -> Iterator[Linter]:
    tree, automation = project.parent, Automation(project.parent)
    manifest = posixpath.join(project.folder, "Cargo.toml")
    workspace = manifests.workspace_of(tree, project.folder)

    def covers(path: str) -> bool:
        owner = nearest(tree.files, posixpath.join(project.folder, path), "Cargo.toml")
        return path.endswith(".rs") and owner == project.folder

    calls = automation.invocations("cargo clippy", "(cargo-)?clippy", ".*/clippy-(check|action)", _LEVELS)
    manifests_text = tree.text(manifest) + tree.within(workspace).text("Cargo.toml")
    has_lints = re.search(r"(?m)^\[(workspace\.)?lints\.clippy\]", manifests_text)
    if calls or has_lints or nearest(tree.files, manifest, *_CLIPPY) is not None:
        levels = calls.options("-[ADWF].+")
        yield Linter(
            name="clippy",
            kind="lint",
            folder=project.folder,
            covers=covers,
            command=f"cargo clippy --quiet --message-format=json {_FEATURES} -- {levels}",
            takes="nothing",
            read=partial(_read_clippy, workspace),
            exit_codes=(),  # the wrapper of rustc keeps lints from being errors
            keeps_cache=True,
        )
    calls = automation.invocations("cargo fmt|rustfmt", "(cargo-|rust)?fmt", ".*/rustfmt.*")
    if calls or nearest(tree.files, manifest, *_RUSTFMT) is not None:
        yield Linter(name="rustfmt", kind="format", folder=project.folder, covers=covers, command="cargo fmt")


def _read_clippy(workspace: str, output: str) -> Iterator[LintFinding]:
    for event in (json.loads(line) for line in output.splitlines() if line.startswith("{")):
        found = event["message"] if event["reason"] == "compiler-message" else {}
        if found.get("code") and (spans := [span for span in found["spans"] if span["is_primary"]]):
            path, line = posixpath.join(WORK, workspace, spans[0]["file_name"]), spans[0]["line_start"]
            yield LintFinding(path=path, line=line, rule=found["code"]["code"], message=found["message"])
