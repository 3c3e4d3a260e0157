"""The packages of a repository, and the workspaces that join them."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

import yaml

from assay.ecosystems.javascript.halves import SETTINGS, Json, is_manifest, parse, table
from assay.ecosystems.paths import ancestors, matcher, with_braces_expanded
from assay.history import Snapshot

DEPENDENCY_KINDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
BUILD_SCRIPTS = ("build", "compile", "prepare", "prepack", "prepublishOnly", "prepublish", "pretest")
LOCK_FILES = {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"}
LOCAL = re.compile(r"(?:file|link|portal):(.*)|(\.\.?(?:/.*)?)")


def manifest(snapshot: Snapshot, folder: str) -> Json:
    return parse(snapshot.within(folder).text("package.json"))


def dependencies(package: Json) -> dict[str, str]:
    return {name: str(spec) for kind in DEPENDENCY_KINDS[::-1] for name, spec in table(package, kind).items()}


def has_runner(snapshot: Snapshot, folder: str) -> bool:
    return bool({*SETTINGS, "react-scripts"} & dependencies(manifest(snapshot, folder)).keys())


def build_script(package: Json) -> str | None:
    return next((name for name in BUILD_SCRIPTS if name in table(package, "scripts")), None)


def read_yaml(text: str) -> Json:
    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def lineage(folder: str) -> list[str]:
    """The folder, and those above it."""
    return [folder, *ancestors(folder)]


@dataclass(frozen=True)
class NodeWorkspace:
    """Packages that are installed together; often just one. Folders are relative to the repository."""

    snapshot: Snapshot
    root: str

    @classmethod
    def around(cls, snapshot: Snapshot, folder: str) -> "NodeWorkspace":
        """Some monorepos declare no workspaces, and install everything, the runner included, at the top."""
        above = [cls(snapshot, root) for root in ancestors(folder)]
        joined = [each for each in above if folder in each.members]
        if not (LOCK_FILES & snapshot.within(folder).files.keys() or has_runner(snapshot, folder)):
            joined += [each for each in above if has_runner(snapshot, each.root)]
        return joined[0] if joined else cls(snapshot, folder)

    @cached_property
    def outer(self) -> "NodeWorkspace | None":
        """The nearest package above, of which this is no member. Node looks among its packages too."""
        above = (folder for folder in ancestors(self.root) if dependencies(manifest(self.snapshot, folder)))
        folder = next(above, None) if self.root else None
        return None if folder is None else NodeWorkspace.around(self.snapshot, folder)

    @cached_property
    def top(self) -> Snapshot:
        return self.snapshot.within(self.root)

    @cached_property
    def pnpm_settings(self) -> Json:
        return read_yaml(self.top.text("pnpm-workspace.yaml"))

    @cached_property
    def members(self) -> list[str]:
        declared = manifest(self.snapshot, self.root).get("workspaces")
        globs = self.pnpm_settings.get("packages") or declared
        if not globs and "lerna.json" in self.top.files:
            globs = parse(self.top.text("lerna.json")).get("packages", ["packages/*"])
        if isinstance(globs, dict):
            globs = globs.get("packages")
        if not isinstance(globs, list):
            return []
        is_member = matcher(
            tuple(_pattern(each) for glob in globs for each in with_braces_expanded(str(glob)))
        )
        found = (path for path in self.top.files if is_manifest(path) and "node_modules/" not in path)
        return [self.top.locate(posixpath.dirname(path)) for path in found if "/" in path and is_member(path)]

    @cached_property
    def manifests(self) -> dict[str, Json]:
        """Of the root, the members, and the folders that they depend on by path."""
        found: dict[str, Json] = {}
        waiting = [self.root, *self.members]
        for folder in waiting:
            if folder not in found and (package := manifest(self.snapshot, folder)):
                found[folder] = package
                paths = filter(None, map(LOCAL.fullmatch, dependencies(package).values()))
                waiting += [self.snapshot.within(folder).locate(path[1] or path[2] or ".") for path in paths]
        return found

    @cached_property
    def folders_by_name(self) -> dict[str, str]:
        return {str(each["name"]): folder for folder, each in self.manifests.items() if "name" in each}

    def builds(self, project: str) -> tuple[str, ...]:
        """The packages with a build script that the project needs, itself included, in the order to build."""
        order: list[str] = []
        seen = set()

        def visit(folder: str) -> None:
            seen.add(folder)
            for name in dependencies(self.manifests.get(folder, {})):
                if (sibling := self.folders_by_name.get(name, folder)) not in seen:
                    visit(sibling)
            order.append(folder)

        visit(project)
        for folders in (order, [self.root]):
            if found := tuple(each for each in folders if build_script(manifest(self.snapshot, each))):
                return found
        return ()


def _pattern(glob: str) -> str:
    """A gitignore pattern for the manifests in the folders that a workspace's glob names."""
    sign = "!" if glob.startswith("!") else ""
    return sign + posixpath.normpath(f"/{glob.removeprefix('!').lstrip('/')}/package.json")
