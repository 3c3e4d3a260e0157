"""Which of a package's features to turn on, beyond its default ones."""

import re

from assay.ecosystems.paths import nearest
from assay.ecosystems.protocol import Subject
from assay.ecosystems.rust import inline, manifests
from assay.ecosystems.rust.conditions import wanted_features
from assay.ecosystems.rust.selection import places_of

VARIABLE = "ASSAY_CARGO_FEATURES"
SOUNDS_UNSTABLE = re.compile(r"nightly|rustc-dep-of-std|^(doc|docs|docsrs|doc[-_]cfg|clippy|core|no[-_]std)$")
OPENS_UNSTABLE = re.compile(r"#!\[cfg_attr\(([^]]*?),\s*feature\(")


def usable(subject: Subject, project: str) -> set[str]:
    """All but those that need a nightly compiler, and those that turn such a one on."""
    package = subject.commit.within(project)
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


def needed(subject: Subject, project: str) -> set[str]:
    """Those that the changed tests and the changed code lie behind."""
    commit = subject.commit
    texts = ["\n".join(subject.source_lines)]
    for path in (*subject.test_paths, *subject.source_paths):
        if not path.endswith(".rs") or nearest(commit.files, path, manifests.MANIFEST) != project:
            continue
        source = commit.read(path) or b""
        texts += [place.attributes for place in places_of(commit, path)]
        texts += re.findall(r"^#!\[cfg\([^]]*", commit.text(path), re.M)
        if path in subject.test_paths:
            tests = source if subject.is_test(path) else inline.test_half(path, source)
            texts.append(tests.decode(errors="replace"))
    return {name for text in texts for name in wanted_features(text)} & usable(subject, project)
