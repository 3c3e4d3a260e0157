"""From what a project's files say of each requirement, to the only places where uv may look for it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import Field

from assay.ecosystems.python.origins import Origin, Source, Wish, source, without_login
from assay.ecosystems.python.requirements import name_of
from assay.records.base import Record


class Confined(Record):
    """Requirements that must be found, with all that they need, in these indexes alone."""

    indexes: tuple[Source, ...]
    names: tuple[str, ...]


class Provenance(Record):
    searched: tuple[Source, ...] = ()  # before the machine's own indexes
    pinned: dict[str, Source] = Field(default_factory=dict)
    urls: tuple[str, ...] = ()  # as constraints, so that they hold for whatever asks for the package
    paths: dict[str, str] = Field(
        default_factory=dict
    )  # cannot be had: environments are built without the tree
    confined: tuple[Confined, ...] = ()


@dataclass(frozen=True)
class Declarations:
    """What holds for a name, whichever line asks for it."""

    binding: Sequence[Wish]
    origin: Origin  # of the project as a whole
    python: str
    replaced: Mapping[str, str]  # the user's `replace_indexes`

    def provenance(self, wanted: Sequence[Wish], settled: Collection[str]) -> Provenance:
        """`settled` names come from the work tree, or as the user says."""
        asked = set(map(name_of, wanted))
        declared = [
            w for w in (*wanted, *self.binding) if name_of(w) not in settled and w.applies(self.python)
        ]
        pinned, urls, paths = dict[str, Source](), dict[str, str](), dict[str, str]()
        searched, confined = list(self._sources(self.origin.searched)), dict[tuple[Source, ...], set[str]]()
        for wish in declared:
            name, origin = name_of(wish), wish.origin
            indexes = self._sources(origin.searched)
            searched += indexes if name in asked else ()
            if name in pinned or name in urls or name in paths:
                continue
            if wish.url:
                urls[name] = f"{name} @ {wish.url}"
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

    def _sources(self, indexes: Iterable[Source]) -> tuple[Source, ...]:
        """Without those that the user's own indexes stand in for."""
        replaced = {without_login(old).rstrip("/"): new for old, new in self.replaced.items()}
        found = (
            source(replaced.get(index.url, replaced.get(index.name, index.url)), index.name, index.flat)
            for index in indexes
        )
        return tuple(filter(None, found))
