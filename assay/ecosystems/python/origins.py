"""Where a project says that a requirement comes from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.requirements import Requirement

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


class Source(Record):
    """An index. Its address holds no login."""

    url: str
    name: str = ""
    flat: bool = False  # one page of links, as for `--find-links`


@dataclass(frozen=True)
class Origin:
    """By default, the machine's own indexes."""

    searched: tuple[Source, ...] = ()  # before the machine's own
    closed: bool = False  # the machine's own are not searched at all
    pinned: Source | None = None  # the one index for this package; its dependencies may come from others
    path: str | None = None  # a file or folder, from the repository's root

    def __or__(self, other: "Origin") -> "Origin":
        return Origin(
            tuple(dict.fromkeys((*self.searched, *other.searched))),
            self.closed or other.closed,
            self.pinned or other.pinned,
            other.path if self.path is None else self.path,
        )

    @property
    def opened(self) -> "Origin":
        return Origin(self.searched)


class Wish(Requirement):
    """A requirement, with its origin."""

    def __init__(self, requirement: Requirement | str, origin: Origin | None = None) -> None:
        super().__init__(str(requirement))
        self.origin: Origin = (origin or Origin()) | getattr(requirement, "origin", Origin())

    def applies(self, python: str) -> bool:
        platform = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "extra": ""}
        version = {"python_version": python, "python_full_version": f"{python}.99"}
        try:
            return self.marker is None or self.marker.evaluate(platform | version)
        except (ValueError, KeyError):  # a comparison that means nothing
            return True


def source(url: str, name: str = "", flat: bool = False) -> Source | None:
    """None for the public index."""
    url = without_login(url).rstrip("/")
    return None if not url or PUBLIC.match(url) else Source(url=url, name=name, flat=flat)


def without_login(url: str) -> str:
    """A login comes from the user's settings. A project may not choose which variable is sent, and where."""
    return re.sub(r"(?<=://)[^/]*@", "", url)


def listing(sources: Iterable[Source | None], replaces_public: bool) -> Origin:
    """`replaces_public` has no effect if the public index is listed too."""
    listed = list(sources)
    searched = tuple(dict.fromkeys(filter(None, listed)))
    return Origin(searched, replaces_public and bool(searched) and None not in listed)


def from_options(text: str) -> Origin:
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


def from_settings(settings: dict[str, object]) -> Origin:
    """The same options, as keys of a settings file or as variables."""
    words = []
    for key, value in settings.items():
        if named := _SETTING.fullmatch(key.replace("-", "_")):
            values = value.split() if isinstance(value, str) else value if isinstance(value, list) else []
            option = named[1].lower().replace("_", "-")
            words += [f"--{option} {each}" for each in values if isinstance(each, str)]
    return from_options(" ".join(words))
