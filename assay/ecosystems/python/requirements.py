"""Lists of requirements, in the dialect of pip's files that tox, CI scripts and manifests share."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from assay.ecosystems.python.origins import OPTION, Origin, Wish, from_options, is_folder, without_login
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
class Group:
    requirements: list[Wish] = field(default_factory=list)
    own_extras: list[str] = field(default_factory=list)  # as in `.[test]`
    constraints: list[Wish] = field(default_factory=list)
    options: Origin = field(default_factory=Origin)  # which hold for any list that includes this one
    for_project: Origin = field(default_factory=Origin)  # what they mean for the project's own dependencies

    def extend(self, other: "Group") -> None:
        self.requirements += other.requirements
        self.own_extras += other.own_extras
        self.constraints += other.constraints
        self.options |= other.options
        self.for_project |= other.for_project


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def parse(text: str) -> Wish | None:
    # Old installers took `>=1.*`; today's parsers do not.
    text = re.sub(r"(>=|<=|>|<|~=)\s*([\d.]+)\.[*x]", r"\1\2", text)
    try:
        return Wish(text)
    except InvalidRequirement:
        return None


def located(project: Snapshot, wish: Wish, address: str) -> Wish:
    """The wish, as coming from a URL or a path."""
    found = Wish(wish)
    if ON_THE_WEB.match(address):
        # GitHub serves the same repositories, but has closed its git:// port.
        address = re.sub(r"^(git\+)?git://github\.com/", "git+https://github.com/", address)
        found.url, found.specifier = without_login(address) if "$" in address else address, SpecifierSet()
    else:
        found.url, found.origin = (
            None,
            Origin(path=project.locate(PROJECT_FOLDER.sub("", address))) | wish.origin,
        )
    return found


def read_lines(project: Snapshot, lines: Iterable[str], origin: tuple[str, ...] = ("",)) -> Group:
    """`origin` is the chain of files that included these lines."""
    group, options, has_project = Group(), [], False
    for raw in lines:
        line = re.sub(r"(^|\s)#.*|\s--hash\S*|^(-e|--editable)[\s=]*", "", raw.strip()).strip()
        if included := INCLUDE.fullmatch(line):
            group.extend(read_file(project, included.group(1), origin))
        elif constrained := CONSTRAIN.fullmatch(line):
            constraints = read_file(project, constrained.group(1), origin)
            group.extend(Group(constraints=constraints.requirements, options=constraints.options))
        elif own := THIS_PROJECT.fullmatch(line):
            group.own_extras += re.findall(r"[\w.-]+", own.group(1) or "")
            has_project = True
        elif line.startswith("-"):
            options.append(line)
            group.constraints += _in_folders(project, line, posixpath.dirname(origin[-1]))
        elif "egg=" not in line and ADDRESS_ALONE.fullmatch(line):
            group.constraints += _nameless(project, line)
        elif wish := parse(EGG.sub(_named, line)):
            group.requirements.append(located(project, wish, wish.url) if wish.url else wish)
    group.options |= from_options(" ".join(options))
    group.for_project |= group.options if has_project else group.options.opened
    for wish in group.requirements:
        wish.origin |= group.options
    return group


def _named(egg: re.Match[str]) -> str:
    address, before, name, extras, rest = egg.groups("")
    folder = before or next(iter(re.findall(r"subdirectory=[^&;]+", rest)), "")
    return f"{name}{extras} @ {address}{f'#{folder}' if folder else ''} {';' if rest.endswith(';') else ''}"


def _nameless(project: Snapshot, address: str) -> list[Wish]:
    """Its name is a guess, so it adds no package. It keeps one of that name from coming from an index."""
    address = re.sub(r"\[.*\]$", "", address)
    last = posixpath.basename(
        re.sub(r"#.*|/(archive|tarball|zipball)/.*|(\.git)?(@[^/]*)?/?$|\.git@.*", "", address)
    )
    archive = ARCHIVE.fullmatch(last)
    wish = parse(archive[1] if archive else last)
    return [located(project, wish, address)] if wish else []


def _in_folders(project: Snapshot, options: str, beside: str) -> list[Wish]:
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
        wish
        for path in inside
        if ARCHIVE.fullmatch(posixpath.basename(path))
        for wish in _nameless(project, path)
    ]


def read_file(project: Snapshot, path: str, origin: tuple[str, ...] = ("",)) -> Group:
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin[-1]), path))
    if path in origin:
        return Group()
    return read_lines(project, project.text(path).replace("\\\n", " ").splitlines(), (*origin, path))
