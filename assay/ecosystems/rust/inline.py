"""Moving the test half from one version of a source file or a manifest into another, and no other byte."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from assay.ecosystems.rust.syntax import Block, Item, outline
from assay.ecosystems.sections import with_sections

# cargo refuses a manifest that lists a target whose file is missing, so these go with their files.
TARGETS_OF_THE_FIX = ("lib", "bin", "example", "bench")
TEST_FILE_NAME = re.compile(r"(^|[/_])tests?[_.][^/]*$")
IS_USED_OUTSIDE = re.compile(rb"^(pub\b|fn main\b|impl\b|#\[cfg\(test\)\])", re.M)
Edit = tuple[int, int, bytes]


def splice(path: str, old: str | None, new: str | None) -> str | None:
    """`old`, with the test half of `new`. None is no file."""
    if path.endswith(".rs"):
        before, after = (
            None if text is None else text.encode(errors="surrogateescape") for text in (old, new)
        )
        spliced = _splice_source(path, before, after)
        return None if spliced is None else spliced.decode(errors="surrogateescape")
    if posixpath.basename(path) != "Cargo.toml" or old is None:
        return new
    if new is None:
        return old  # its crate is still there, and a workspace's pattern may find it
    return _splice_manifest(path, old, new)


def test_half(path: str, source: bytes) -> bytes:
    if _is_all_tests(path, source):
        return source
    return b"".join(source[item.start : item.end] for _, item in outline(source).tests())


def _splice_manifest(path: str, old: str, new: str) -> str | None:
    before, after = (with_sections(path, text, "", TARGETS_OF_THE_FIX) for text in (old, new))
    if not (before and after):
        return new  # the targets cannot be told from the rest
    if before.strip() == after.strip():
        return old
    spliced = with_sections(path, new, old, TARGETS_OF_THE_FIX)
    return new if spliced == old else spliced


def _splice_source(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    before, after = old or b"", new or b""
    if not re.search(rb"test|bench|quickcheck", before + after):
        return old
    if _is_all_tests(path, before if new is None else after):
        return new
    if _tests(before) == _tests(after):
        return old
    if _code(before) == _code(after):
        return new
    spliced = _apply(before, _edits(before, outline(before), after, outline(after)))
    return spliced.lstrip(b"\r\n") if old is None else spliced


def _is_all_tests(path: str, source: bytes) -> bool:
    """Its `#[cfg(test)] mod name;` is in another file, so that has to be told from its name and shape."""
    file = outline(source)
    if file.for_tests:
        return True
    kinds = {item.for_tests for item in file.items}
    return bool(TEST_FILE_NAME.search(path)) and len(kinds) == 2 and not IS_USED_OUTSIDE.search(source)


def _tests(source: bytes) -> list[tuple[tuple[bytes, ...], bytes]]:
    return sorted((within, _plain(source, item)) for within, item in outline(source).tests())


def _plain(source: bytes, item: Item) -> bytes:
    return source[item.start : item.end].strip().replace(b"\r\n", b"\n")


def _code(source: bytes) -> bytes:
    return _apply(source, ((item.start, item.end, b"") for _, item in outline(source).tests())).strip()


def _edits(old: bytes, ours: Block, new: bytes, theirs: Block) -> Iterator[Edit]:
    """A test item replaces its namesake, or else follows the neighbour that it has in `new`."""
    unmatched = {(item.name, item.for_tests): item for item in ours.items}
    place = ours.items[0].start if ours.items else ours.end
    last_code = max((item.start for item in theirs.items if not item.for_tests), default=-1)
    for item in theirs.items:
        twin = unmatched.pop((item.name, item.for_tests), None)
        if twin is None:
            at = ours.end if item.start > last_code else place
            yield at, at, _like(old, _only_tests(new, item))
            continue
        place = twin.end
        if item.for_tests and _plain(old, twin) != _plain(new, item):
            yield twin.start, twin.end, _like(old, new[item.start : item.end])
        elif twin.body and item.body:
            yield from _edits(old, twin.body, new, item.body)
        elif not item.for_tests:  # `mod name;` on one side, and `mod name { ... }` on the other
            yield from _removals(twin)
    for item in unmatched.values():
        yield from _removals(item)


def _removals(item: Item) -> Iterator[Edit]:
    found = [item] if item.for_tests else [test for _, test in item.body.tests()] if item.body else []
    return ((test.start, test.end, b"") for test in found)


def _only_tests(source: bytes, item: Item) -> bytes:
    """The item if it is for tests; else its shell around the tests within it, if there are any."""
    if item.for_tests:
        return source[item.start : item.end]
    inner = b"".join(_only_tests(source, each) for each in item.body.items) if item.body else b""
    if not (item.body and inner):
        return b""
    return source[item.start : item.body.items[0].start] + inner + source[item.body.end : item.end]


def _like(source: bytes, text: bytes) -> bytes:
    """As whole lines, with the line ends that `source` has."""
    if not text:
        return text
    text = text if text.endswith(b"\n") else text + b"\n"
    if b"\n" not in source:
        return text
    return re.sub(rb"\r?\n", b"\r\n" if b"\r\n" in source else b"\n", text)


def _apply(source: bytes, edits: Iterable[Edit]) -> bytes:
    result, done = bytearray(), 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        result += source[done:start]
        if text and result.rpartition(b"\n")[2].strip():  # the line may end in a comment
            result += b"\n"
        result += text
        done = max(done, end)
    return bytes(result + source[done:])
