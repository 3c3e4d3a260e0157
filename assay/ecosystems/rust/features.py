"""Which of a package's features to turn on, beyond its default ones."""

import re

from assay.ecosystems.base import ChangeView, SelectedTests
from assay.ecosystems.paths import nearest
from assay.ecosystems.rust import inline, manifests
from assay.ecosystems.rust.conditions import wanted, wanted_features
from assay.ecosystems.rust.modules import FILE_CONDITION
from assay.ecosystems.rust.selection import RULES, places_of

VARIABLE = "ASSAY_CARGO_FEATURES"
SOUNDS_UNSTABLE = re.compile(r"nightly|rustc-dep-of-std|^(doc|docs|docsrs|doc[-_]cfg|clippy|core|no[-_]std)$")
OPT_IN = re.compile(r"\w+_unstable")
OPENS_UNSTABLE = re.compile(r"#!\[cfg_attr\(([^]]*?),\s*feature\(")


def usable(change: ChangeView, project: str) -> set[str]:
    """All but those that need a nightly compiler, and those that turn such a one on."""
    package = change.commit.within(project)
    document = manifests.manifest(package)
    names = manifests.features(document)
    roots = "\n".join(package.text(target.root) for target in manifests.targets(package)[:1])
    unstable = set(filter(SOUNDS_UNSTABLE.search, names))
    for condition in OPENS_UNSTABLE.findall(roots):
        if "doc" not in condition:
            unstable |= wanted_features(f"cfg({condition})")
    implied = manifests.table(document, "features")
    while more := {name for name in names - unstable if unstable & set(manifests.listed(implied, name, str))}:
        unstable |= more
    return names - unstable


def needed(change: ChangeView, project: str) -> set[str]:
    """Those that the tests and the changed code lie behind, and the customary name for all that is safe."""
    asked = {name for text in _gates(change, project) for name in wanted_features(text)}
    return {*asked, "full"} & usable(change, project)


def opt_ins(change: ChangeView, project: str) -> list[str]:
    """Some packages put what is not yet stable behind a flag of the compiler's, in place of a feature."""
    terms = {term for text in _gates(change, project) for term in wanted(text)}
    return sorted(filter(OPT_IN.fullmatch, terms))


def _gates(change: ChangeView, project: str) -> list[str]:
    commit, chosen = change.commit, RULES.select(change, everything=False)
    selected = (
        map(commit.within(chosen.project).locate, chosen.selection)
        if isinstance(chosen, SelectedTests)
        else ()
    )
    test_paths = {*change.test_paths, *selected}
    texts = ["\n".join(change.source_lines)]
    for path in {*test_paths, *change.source_paths}:
        if not path.endswith(".rs") or nearest(commit.files, path, manifests.MANIFEST) != project:
            continue
        texts += [place.attributes for place in places_of(commit, path)]
        texts += FILE_CONDITION.findall(commit.text(path))
        if path in test_paths:
            source = commit.read(path) or b""
            half = source if change.is_test(path) else inline.test_half(path, source)
            texts.append(half.decode(errors="replace"))
    return texts
