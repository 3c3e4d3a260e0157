"""Which build a module belongs to, and the files that describe it."""

import posixpath
import re
from dataclasses import dataclass
from typing import Literal

from assay.ecosystems.java import poms
from assay.ecosystems.java.halves import is_build_file
from assay.ecosystems.paths import ancestors, nearest
from assay.history import Snapshot

GRADLE_BUILDS = ("build.gradle", "build.gradle.kts")
GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
GRADLE_NOISE = re.compile(r"^\s*(//.*|#.*|(rootProject\.name|description)\s*=.*)$", re.M)
OWN_VERSION = re.compile(r"^(project\.)?(version|VERSION_NAME)\b\s*[='\"].*$", re.M)
BORROWED_VERSION = re.compile(r":\$\{?(\w+\.)?(version|VERSION_NAME)\b|\bversion\s*[:=]\s*(\w+\.)?version\b")
_BLOCK = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
GRADLE_REPOSITORY = re.compile(rf"\bmaven\s*(?:\((?:[^()]|\([^()]*\))*\)\s*(?:{_BLOCK})?|{_BLOCK})")
GRADLE_ADDRESS = re.compile(r"""["'](https?://[^"'$\s]+)""")
GRADLE_VALUE = re.compile(r"""(\w+)\s*[=:]\s*["']?(https?://[^"'$\s]+)""")
WITH_CREDENTIALS = "credentials"  # the name of any of Gradle's repositories that declares some
PUBLISHING = re.compile(r"^([ \t]*)publishing\s*\{.*?^\1\}", re.M | re.S)


@dataclass(frozen=True)
class Build:
    tool: Literal["maven", "gradle"]
    root: str  # where the tool starts
    module: str
    profiles: tuple[str, ...] = ()  # Maven's, without which the module is no part of the build

    @property
    def variables(self) -> dict[str, str]:
        """How the scripts in the sandbox learn of it."""
        profiles = {"ASSAY_PROFILES": ",".join(self.profiles)} if self.profiles else {}
        return {"ASSAY_BUILD": self.tool, "ASSAY_BUILD_ROOT": self.root, **profiles}

    def files(self, snapshot: Snapshot) -> dict[str, str]:
        """By path from the root."""
        home = snapshot.within(self.root)
        if self.tool == "gradle":
            paths = [
                p for p in home.files if is_build_file(p) and not re.search(r"pom\.xml$|\.mvn/|\.jar$", p)
            ]
            # Scripts often read versions from such files.
            paths += [p for p in home.files if re.fullmatch(r"(gradle/)?[^/]+\.(properties|props)", p)]
            return {path: home.text(path) for path in paths}
        modules = poms.reactor(snapshot, self.root)
        folders = {folder for module in modules for folder in (module, *ancestors(module))}
        paths = [posixpath.relpath(f"/{folder}/pom.xml", f"/{self.root}") for folder in sorted(folders)]
        paths += [".mvn/extensions.xml", ".mvn/maven.config"]
        return {path: text for path in paths if (text := home.text(path))}

    def essence(self, snapshot: Snapshot) -> dict[str, str]:
        """All that decides the dependencies, and as little else as can be told."""
        files = self.files(snapshot)
        if self.tool == "maven":
            return files | poms.essence({p: text for p, text in files.items() if p.endswith("pom.xml")})
        if not any(map(BORROWED_VERSION.search, files.values())):
            files = {path: OWN_VERSION.sub("", text) for path, text in files.items()}
        return {path: " ".join(GRADLE_NOISE.sub("", text).split()) for path, text in files.items()}

    def repositories(self, snapshot: Snapshot) -> list[tuple[str, str]]:
        """Ids and addresses that the project itself names, without credentials."""
        texts = self.files(snapshot).values()
        if self.tool == "maven":
            named = poms.repositories(texts)
        else:
            named = _gradle_repositories(PUBLISHING.sub("", "\n".join(texts)))
        plain = ((name, re.sub(r"(?<=://)[^/@]+@", "", url)) for name, url in named)
        return sorted({(name, url) for name, url in plain if re.fullmatch(r"https?://[^\s$]+", url)})


def _gradle_repositories(text: str) -> list[tuple[str, str]]:
    values, named = dict(GRADLE_VALUE.findall(text)), []
    for block in GRADLE_REPOSITORY.findall(text):
        by_name = [values[word] for word in re.findall(r"\w+", block) if word in values and word != "url"]
        urls = GRADLE_ADDRESS.findall(block) or by_name
        named += [(WITH_CREDENTIALS if "credentials" in block else "", url) for url in urls[:1]]
    return named


def module_of(snapshot: Snapshot, path: str) -> str | None:
    """The folder of the module that owns a file. One of Gradle's needs no build file of its own."""
    conventional = re.match(r"(?:(.*?)/)??src/", path)
    if conventional and builds_of(snapshot, conventional[1] or ""):
        return conventional[1] or ""
    return nearest(snapshot.files, path, "pom.xml", *GRADLE_BUILDS)


def builds_of(snapshot: Snapshot, module: str) -> list[Build]:
    """Maven's comes first where there are both, as it starts faster."""
    found, pom = [], posixpath.join(module, "pom.xml")
    if pom in snapshot.files:
        above = (f for f in reversed(list(ancestors(pom))) if posixpath.join(f, "pom.xml") in snapshot.files)
        reactors = ((root, poms.reactor(snapshot, root)) for root in above)
        found.append(
            next(Build("maven", root, module, each[module]) for root, each in reactors if module in each)
        )
    root = nearest(snapshot.files, pom, *GRADLE_SETTINGS)
    if root is None and nearest(snapshot.files, pom, *GRADLE_BUILDS) == module:
        root = module
    if root is not None:
        found.append(Build("gradle", root, module))
    return found
