"""Lists of requirements, in the dialect of pip's files that tox, CI scripts and manifests share."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement
from packaging.specifiers import SpecifierSet

from assay.ecosystems.python.origins import (
    OPTION,
    Dependency,
    PackageOrigin,
    from_options,
    is_folder,
    without_login,
)
from assay.history import Snapshot

INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S+)")
CONSTRAIN = re.compile(r"(?:-c|--constraint)[\s=]*(\S+)")
THIS_PROJECT = re.compile(r"(?:file:)?\./?(?:\[(.*)\])?")
EGG = re.compile(
    r"^([^#\s]+)#(?:(subdirectory=[^&\s]+)&)?egg=([\w.-]+?)(?:-\d[\w.]*|-dev)?(?![\w.-])(\[.*?\])?(\S*)"
)
ON_THE_WEB = re.compile(r"(\w+\+)?(https?|ssh|git)://")
PROJECT_FOLDER = re.compile(r"^(file:(//)?)?(/?(\$\{PROJECT_ROOT\}|\{root(:uri)?\})/?)?")
ARCHIVE = re.compile(r"([\w.-]+?)-\d[^/]*\.(whl|tar\.\w+|tgz|zip)")
ADDRESS_ALONE = re.compile(r"(\S+://|\.\.?/|file:)\S*|\S+\.(whl|tar\.gz)")


@dataclass
class RequirementGroup:
    requirements: list[Dependency] = field(default_factory=list)
    own_extras: list[str] = field(default_factory=list)  # as in `.[test]`
    constraints: list[Dependency] = field(default_factory=list)
    options: PackageOrigin = field(
        default_factory=PackageOrigin
    )  # which hold for any list that includes this one
    for_project: PackageOrigin = field(
        default_factory=PackageOrigin
    )  # what they mean for the project's own dependencies

    def extend(self, other: "RequirementGroup") -> None:
        self.requirements += other.requirements
        self.own_extras += other.own_extras
        self.constraints += other.constraints
        self.options |= other.options
        self.for_project |= other.for_project


def parse(text: str) -> Dependency | None:
    # Old installers took `>=1.*`; today's parsers do not.
    text = re.sub(r"(>=|<=|>|<|~=)\s*([\d.]+)\.[*x]", r"\1\2", text)
    try:
        return Dependency(text)
    except InvalidRequirement:
        return None


def located(project: Snapshot, dependency: Dependency, address: str) -> Dependency:
    """The dependency, as coming from a URL or a path."""
    found = Dependency(dependency)
    if ON_THE_WEB.match(address):
        # GitHub serves the same repositories, but has closed its git:// port.
        address = re.sub(r"^(git\+)?git://github\.com/", "git+https://github.com/", address)
        found.url, found.specifier = without_login(address) if "$" in address else address, SpecifierSet()
    else:
        found.url, found.origin = (
            None,
            PackageOrigin(path=project.locate(PROJECT_FOLDER.sub("", address))) | dependency.origin,
        )
    return found


def read_lines(project: Snapshot, lines: Iterable[str], origin: tuple[str, ...] = ("",)) -> RequirementGroup:
    """`origin` is the chain of files that included these lines."""
    group, options, has_project = RequirementGroup(), [], False
    for raw in lines:
        line = re.sub(r"(^|\s)#.*|\s--hash\S*|^(-e|--editable)[\s=]*", "", raw.strip()).strip()
        if included := INCLUDE.fullmatch(line):
            group.extend(read_file(project, included.group(1), origin))
        elif constrained := CONSTRAIN.fullmatch(line):
            constraints = read_file(project, constrained.group(1), origin)
            group.extend(RequirementGroup(constraints=constraints.requirements, options=constraints.options))
        elif own := THIS_PROJECT.fullmatch(line):
            group.own_extras += re.findall(r"[\w.-]+", own.group(1) or "")
            has_project = True
        elif line.startswith("-"):
            options.append(line)
            group.constraints += _in_folders(project, line, posixpath.dirname(origin[-1]))
        elif "egg=" not in line and ADDRESS_ALONE.fullmatch(line):
            group.constraints += _nameless(project, line)
        elif dependency := parse(EGG.sub(_named, line)):
            group.requirements.append(
                located(project, dependency, dependency.url) if dependency.url else dependency
            )
    group.options |= from_options(" ".join(options))
    group.for_project |= group.options if has_project else group.options.opened
    for dependency in group.requirements:
        dependency.origin |= group.options
    return group


def _named(egg: re.Match[str]) -> str:
    address, before, name, extras, rest = egg.groups("")
    folder = before or next(iter(re.findall(r"subdirectory=[^&;]+", rest)), "")
    return f"{name}{extras} @ {address}{f'#{folder}' if folder else ''} {';' if rest.endswith(';') else ''}"


def _nameless(project: Snapshot, address: str) -> list[Dependency]:
    """Its name is a guess, so it adds no package. It keeps one of that name from coming from an index."""
    address = re.sub(r"\[.*\]$", "", address)
    last = posixpath.basename(
        re.sub(r"#.*|/(archive|tarball|zipball)/.*|(\.git)?(@[^/]*)?/?$|\.git@.*", "", address)
    )
    archive = ARCHIVE.fullmatch(last)
    dependency = parse(archive[1] if archive else last)
    return [located(project, dependency, address)] if dependency else []


def _in_folders(project: Snapshot, options: str, beside: str) -> list[Dependency]:
    """The packages that `--find-links` finds in the repository itself."""
    links = (value for option, value in OPTION.findall(options) if is_folder(option, value))
    folders = {
        posixpath.normpath(posixpath.join(start, PROJECT_FOLDER.sub("", link)))
        for link in links
        for start in ("", beside)
    }
    inside = (
        (path for path in project.files if (posixpath.dirname(path) or ".") in folders) if folders else ()
    )
    return [
        dependency
        for path in inside
        if ARCHIVE.fullmatch(posixpath.basename(path))
        for dependency in _nameless(project, path)
    ]


def read_file(project: Snapshot, path: str, origin: tuple[str, ...] = ("",)) -> RequirementGroup:
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin[-1]), path))
    if path in origin:
        return RequirementGroup()
    return read_lines(project, project.text(path).replace("\\\n", " ").splitlines(), (*origin, path))
