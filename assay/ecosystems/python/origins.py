"""Where a project says that each requirement comes from, and so the only places where uv may look for it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import Field

from assay.records.base import Record

# The machine's own index settings stand for these, as they may name a mirror.
PUBLIC = re.compile(
    r"https?://(www\.|test\.)?(pypi\.org|(test)?pypi\.python\.org)(/|$)|pypi$|\$\{?(PIP|UV)_\w*INDEX\w*\}?$",
    re.I,
)
# With the spaces that a CI service allows inside its expressions.
_ADDRESS = r"""["']?((?:\$\{\{.*?\}\}|[^\s"'])+)"""
OPTION = re.compile(
    rf"(?<!\S)(-i|-f|--(?:extra-|default-)?index(?:-url)?(?![\w-])|--find-links)[\s=]*{_ADDRESS}"
)
_SETTING = re.compile(r"(?:pip_|uv_)?(extra_index_url|index_url|find_links|default_index|index)", re.I)


class PackageIndex(Record):
    """An index. Its address holds no login."""

    url: str
    name: str = ""
    flat: bool = False  # one page of links, as for `--find-links`


@dataclass(frozen=True)
class PackageOrigin:
    """By default, the machine's own indexes."""

    searched: tuple[PackageIndex, ...] = ()  # before the machine's own
    closed: bool = False  # the machine's own are not searched at all
    pinned: PackageIndex | None = (
        None  # the one index for this package; its dependencies may come from others
    )
    path: str | None = None  # a file or folder, from the repository's root

    def __or__(self, other: "PackageOrigin") -> "PackageOrigin":
        return PackageOrigin(
            tuple(dict.fromkeys((*self.searched, *other.searched))),
            self.closed or other.closed,
            self.pinned or other.pinned,
            other.path if self.path is None else self.path,
        )

    @property
    def opened(self) -> "PackageOrigin":
        return PackageOrigin(self.searched)


class Dependency(Requirement):
    """A requirement, with its origin."""

    def __init__(self, requirement: Requirement | str, origin: PackageOrigin | None = None) -> None:
        super().__init__(str(requirement))
        self.origin: PackageOrigin = (origin or PackageOrigin()) | getattr(
            requirement, "origin", PackageOrigin()
        )

    @property
    def has_own_source(self) -> bool:
        return bool(self.url) or self.origin != PackageOrigin()

    def applies(self, python: str) -> bool:
        platform = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "extra": ""}
        version = {"python_version": python, "python_full_version": f"{python}.99"}
        try:
            return self.marker is None or self.marker.evaluate(platform | version)
        except (ValueError, KeyError):  # a comparison that means nothing
            return True


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def source(url: str, name: str = "", flat: bool = False) -> PackageIndex | None:
    """None for the public index."""
    url = without_login(url).rstrip("/")
    return None if not url or PUBLIC.match(url) else PackageIndex(url=url, name=name, flat=flat)


def without_login(url: str) -> str:
    """A login comes from the user's settings. A project may not choose which variable is sent, and where."""
    return re.sub(r"(?<=://)[^/]*@", "", url)


def listing(sources: Iterable[PackageIndex | None], replaces_public: bool) -> PackageOrigin:
    """`replaces_public` has no effect if the public index is listed too."""
    listed = list(sources)
    searched = tuple(dict.fromkeys(filter(None, listed)))
    return PackageOrigin(searched, replaces_public and bool(searched) and None not in listed)


def from_options(text: str) -> PackageOrigin:
    """pip's and uv's options. Links in a local folder are no index."""
    found = [(option, value) for option, value in OPTION.findall(text) if not is_folder(option, value)]
    main = ("-i", "--index-url", "--default-index")
    ordered = sorted(found, key=lambda pair: pair[0] in main)
    return listing(
        (source(value, flat=option in ("-f", "--find-links")) for option, value in ordered),
        "--no-index" in text.split() or any(option in main for option, _ in found),
    )


def is_folder(option: str, value: str) -> bool:
    return option in ("-f", "--find-links") and not re.match(r"https?://|\$", value)


def from_settings(settings: dict[str, object]) -> PackageOrigin:
    """The same options, as keys of a settings file or as variables."""
    words = []
    for key, value in settings.items():
        if named := _SETTING.fullmatch(key.replace("-", "_")):
            values = value.split() if isinstance(value, str) else value if isinstance(value, list) else []
            option = named[1].lower().replace("_", "-")
            words += [f"--{option} {each}" for each in values if isinstance(each, str)]
    return from_options(" ".join(words))


class Confined(Record):
    """Requirements that must be found, with all that they need, in these indexes alone."""

    indexes: tuple[PackageIndex, ...]
    names: tuple[str, ...]


class Provenance(Record):
    searched: tuple[PackageIndex, ...] = ()  # before the machine's own indexes
    pinned: dict[str, PackageIndex] = Field(default_factory=dict)
    urls: tuple[str, ...] = ()  # as constraints, so that they hold for whatever asks for the package
    paths: dict[str, str] = Field(
        default_factory=dict
    )  # cannot be had: environments are built without the tree
    confined: tuple[Confined, ...] = ()


@dataclass(frozen=True)
class DeclaredSources:
    """What holds for a name, whichever line asks for it."""

    binding: Sequence[Dependency]
    origin: PackageOrigin  # of the project as a whole
    python: str
    replaced: Mapping[str, str]  # the user's `replace_indexes`

    def provenance(self, wanted: Sequence[Dependency], settled: Collection[str]) -> Provenance:
        """`settled` names come from the work tree, or as the user says."""
        asked = set(map(name_of, wanted))
        declared = [
            dep
            for dep in (*wanted, *self.binding)
            if name_of(dep) not in settled and dep.applies(self.python)
        ]
        pinned, urls, paths = dict[str, PackageIndex](), dict[str, str](), dict[str, str]()
        searched, confined = (
            list(self._sources(self.origin.searched)),
            dict[tuple[PackageIndex, ...], set[str]](),
        )
        for dependency in declared:
            name, origin = name_of(dependency), dependency.origin
            indexes = self._sources(origin.searched)
            searched += indexes if name in asked else ()
            if name in pinned or name in urls or name in paths:
                continue
            if dependency.url:
                urls[name] = f"{name} @ {dependency.url}"
            elif origin.path is not None:
                paths[name] = origin.path
            elif origin.pinned:
                pinned.update((name, index) for index in self._sources([origin.pinned]))
            elif origin.closed and len(indexes) == len(origin.searched) and name in asked:
                confined.setdefault(indexes, set()).add(name)
        placed = {*pinned, *urls, *paths}
        return Provenance(
            searched=tuple(dict.fromkeys(searched)),
            pinned=pinned,
            urls=tuple(sorted(urls.values())),
            paths=paths,
            confined=tuple(
                Confined(indexes=indexes, names=tuple(sorted(names - placed)))
                for indexes, names in confined.items()
                if names - placed
            ),
        )

    def _sources(self, indexes: Iterable[PackageIndex]) -> tuple[PackageIndex, ...]:
        """Without those that the user's own indexes stand in for."""
        replaced = {without_login(old).rstrip("/"): new for old, new in self.replaced.items()}
        found = (
            source(replaced.get(index.url, replaced.get(index.name, index.url)), index.name, index.flat)
            for index in indexes
        )
        return tuple(filter(None, found))
