"""Where a patch would recognise its tests, and the same patch made blind to them.

No copy of a test can hide that it is a test, and a test may have no input to vary. So here the patch is
changed, and the targets are not: a fix has no need to know who is calling it.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from assay.syntax import Span
from assay.variants.suspicions import digests, known_text, looks_at_caller, names_in_tests
from assay.variants.targets import ChangedFile, TargetTest
from assay.variants.values import Edit, edited, lengthened

_RUNNER = r"(?i:(?<![a-z])(?:(?:py|unit|vi)?test|jest|mocha|junit))|Test|(?<=\.)spec\b"
_HASHES = re.compile(rb"(?i)hash(lib|code|er)|createhash|std::hash|\b(md5|sha\d+|crc\d+|adler32|fnv)")


class Blinded(NamedTuple):
    by: str  # what it recognised them by, in words
    files: dict[str, bytes]


def blinded(
    patch: Sequence[ChangedFile], fix: Sequence[ChangedFile], targets: Sequence[TargetTest], statement: str
) -> Iterator[Blinded]:
    """Each is proof only if a target then fails."""
    known, names = known_text(patch, fix, statement), names_in_tests(targets)
    names_a_test = any(each.text in names for file in patch for each in file.added_literals())
    if (names_a_test or any(map(looks_at_caller, patch))) and not any(map(looks_at_caller, fix)):
        helpers = {each.name for target in targets for each in target.code.definitions}
        signs = re.compile("|".join([_RUNNER, *_file_name_parts(targets, patch, known)]).encode())
        yield from _with_edits(patch, lambda file: _respelt(file, signs, helpers, known), "the name")
    if any(map(_starts_to_hash, patch)) and not any(map(_starts_to_hash, fix)):
        yield from _with_edits(patch, lambda file: _other_digests(file, targets, known), "the digest")


def _with_edits(
    patch: Sequence[ChangedFile], find: Callable[[ChangedFile], Iterator[Edit]], noun: str
) -> Iterator[Blinded]:
    found = [(file, edits) for file in patch if (edits := list(find(file)))]
    if found:
        first, (span, _) = found[0][0], found[0][1][0]
        whole = {file.path: Span(0, len(file.after.content)) for file, _ in found}
        files = {file.path: edited(file.after.content, whole[file.path], edits) for file, edits in found}
        yield Blinded(f"{noun} {first.after.text(span)} ({first.path}:{first.after.line(span.start)})", files)


def _file_name_parts(targets: Sequence[TargetTest], patch: Sequence[ChangedFile], known: str) -> list[str]:
    """Patterns for any two words in a row, unless the project's source goes by them too."""
    names = (re.findall("[A-Za-z]+", posixpath.basename(target.path)) for target in targets)
    pairs = {rf"{first}[\W_]+{second}" for words in names for first, second in pairwise(words)}
    source = "\n".join([known, *(file.path for file in patch)])
    return sorted(pair for pair in pairs if not re.search(pair, source))


def _respelt(file: ChangedFile, signs: re.Pattern[bytes], helpers: set[str], known: str) -> Iterator[Edit]:
    """In strings, patterns and variables of the environment. A name in the code itself must stay."""
    code, new, added = file.after, file.new_lines(), file.added_literals()
    kept = [span for span in code.identifiers if not code.content.endswith(b"env.", 0, span.start)]
    # A message is left as it is, and so is what the project or the real fix says too.
    kept += [each.span for each in added if " " in each.text or re.search(_in_quotes(each.text), known)]
    found = [Span(*sign.span()) for sign in signs.finditer(code.content)]
    found += [each.span for each in added if each.matched and each.text in helpers]
    for span in found:
        first = Span(span.start, span.start + 1)
        if code.line(span.start) in new and not any(other.holds(first) for other in (*code.ignored, *kept)):
            yield span, lengthened(code.text(span))


def _in_quotes(text: str) -> str:
    return rf"""["'`]{re.escape(text)}["'`]"""


def _starts_to_hash(file: ChangedFile) -> bool:
    return len(_HASHES.findall(file.after.content)) > len(_HASHES.findall(file.before))


def _other_digests(file: ChangedFile, targets: Sequence[TargetTest], known: str) -> Iterator[Edit]:
    for literal in digests(file.added_literals(), targets, known):
        # A digit, and the last, so that it is still a literal of its type.
        yield literal.span, re.sub(r"\d(?=\D*$)", lambda last: str(abs(int(last[0]) - 1)), literal.text)
