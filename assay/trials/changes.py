"""Taking a tool's changes out of its sandbox.

Shell commands there find what it wrote, put the likeliest files first and cut off the rest, so that a huge
build costs little. What belongs to the change is decided on the host, which trusts nothing that they print.
Changes are read from the files, never from the tool's `.git`, and go straight into git objects: no path that
a tool chose is ever opened on the host.
"""

import contextlib
import itertools
import posixpath
import re
import shlex
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from assay.history import Entry, ObjectStore
from assay.history.git import decode, encode
from assay.history.store import FILE, LINK, SUBMODULE
from assay.sandbox import STATE, WORK
from assay.tools.protocol import is_inside_tree
from assay.trials.ignored_files import IGNORE_FILE, IgnoredFiles, by_products, ignore_files

EXECUTABLE = "100755"
MB = 1024 * 1024
MOST_FILES, MOST_MB = 5000, 32  # that a change may add or alter
_MOST_IGNORED = 5000  # that are listed; the real fix may have added one of them
_MOST_OUTPUTS = 200  # as a command's length is limited
_LONGEST_LIST = 32 * MB
_BEFORE, _TRACKED = f"{STATE}/.before", f"{STATE}/.tracked"
_TOO_MANY = f"It added or changed over {MOST_FILES:,} files, which is the limit for a change."
_TOO_LARGE = f"The files that it added or changed hold over {MOST_MB} MB, which is the limit for a change."
_MOST_NAMED = 100
_MOST_IGNORE_FILES, _LARGEST_IGNORE_FILE = 500, 100_000

# An image may lack git. Nothing is then known to be ignored, so nothing is put last.
_COLLECT = r"""
export LC_ALL=C GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
lists=$(mktemp -d -p {state}) && cd "$lists" || exit 1
paths() {{ cut -z -d' ' -f2- "$@" | sort -z; }}
in_work() {{ (cd {work} && "$@"); }}
each() {{ in_work xargs -0r sh -c "find \"\$@\" -maxdepth 0 $1" find; }}
cat {before} >before
{survey} >after
paths before >old
paths after | comm -z -23 old - >gone
comm -z -13 before after | paths >touched
sed -zEn 's,^(\./.+/)({markers})(/.*)?$,\1,p' touched | uniq -z | tr '\0' '\n' | while IFS= read -r folder; do
  grep -zqF -e "$folder" old || printf '%s\n' "$folder"
done >made
grep -zvF -f made touched >own
printf '%s\n' {leftovers} >leftovers
sed -z 's,^,./,' {tracked} | sort -z >tracked
git init -q --bare --template= git >&2
in_work git --git-dir="$lists/git" --work-tree=. -c core.excludesFile="$lists/leftovers" \
  check-ignore --no-index -z --stdin <own | comm -z -23 - tracked >ignored
{{ comm -z -23 own ignored; head -z -n {most_ignored} ignored; }} >ordered
each "-printf '%s %p\0'" <ordered >written
{{ grep -z '/{ignore_file}$' own; grep -zv '/{ignore_file}$' ordered; }} | head -z -n {most_files} |
  each '-size -{too_large}M -print0' |
  tar -c --hard-dereference --ignore-failed-read --no-recursion gone written -C {work} --null -T - |
  head -c {most_bytes}"""


def _survey(ignored_files: IgnoredFiles) -> str:
    """A line for each file, which differs once it is written: a process cannot set the change time."""
    outputs = (re.sub(r"[][*?\\]", r"\\\g<0>", f"./{path}") for path in ignored_files.outputs[:_MOST_OUTPUTS])
    passed_over = [
        *(f"-name {shlex.quote(name)}" for name in ignored_files.folders),
        *(f"-path {shlex.quote(path)}" for path in outputs),
    ]
    return (
        rf"(cd {WORK} && find . -mindepth 1"
        rf" \( -name .git -o -type d \( {' -o '.join(passed_over) or '-false'} \) \)"
        r" -prune -o \( -type f -o -type l \) -printf '%C@,%T@,%i,%m,%s %p\0') | LC_ALL=C sort -z"
    )


def before_command(ignored_files: IgnoredFiles) -> str:
    """Run once the project is installed, so that what installing leaves is not put down to the tool."""
    return f"git -C {WORK} ls-files -z >{_TRACKED} 2>/dev/null\n{_survey(ignored_files)} >{_BEFORE}"


def collect_command(ignored_files: IgnoredFiles) -> str:
    """Prints a tar file: the lists `gone` and `written`, then the written files that could matter."""
    most_files = _most_sent(ignored_files)
    script = _COLLECT.format(
        state=STATE,
        work=WORK,
        before=_BEFORE,
        tracked=_TRACKED,
        survey=_survey(ignored_files),
        markers="|".join(map(re.escape, by_products().markers)),
        leftovers=shlex.join(by_products().ignored),
        ignore_file=re.escape(IGNORE_FILE),
        most_ignored=_MOST_IGNORED,
        most_files=most_files,
        too_large=MOST_MB + 1,
        most_bytes=ignored_files.start_bytes
        + 2 * MOST_MB * MB
        + 2048 * most_files,  # the last is for headers
    )
    return f"({script}\n) 2>/dev/null"


def _most_sent(ignored_files: IgnoredFiles) -> int:
    """A checkout or a formatter writes every file again, and may change none."""
    return len(ignored_files.start.files) + MOST_FILES + _MOST_IGNORED


class WrittenFiles(Protocol):
    """What a tool left, wherever it worked."""

    gone: set[str]
    sizes: dict[str, int]  # of each file that it may have changed

    def __contains__(self, path: str) -> bool:
        """Whether the file can be read."""

    def mode(self, path: str) -> str: ...

    def read(self, path: str) -> bytes: ...


class Collected:
    """What `collect_command` printed. Where it was cut off or damaged, what came before is kept."""

    def __init__(self, output: IO[bytes], ignored_files: IgnoredFiles) -> None:
        self._output, self._members = output, dict[str, tarfile.TarInfo]()
        end = output.seek(0, 2)
        output.seek(0)
        with contextlib.suppress(tarfile.TarError), tarfile.open(None, "r:", output, encoding="utf-8") as tar:
            for member in itertools.islice(tar, _most_sent(ignored_files) + 2):
                is_whole = (
                    member.isreg() and not member.issparse() and member.offset_data + member.size <= end
                )
                if is_whole or member.issym():
                    self._members[member.name] = member
        self.is_too_long = any(self._size(name) > _LONGEST_LIST for name in ("gone", "written"))
        self.gone = {path.removeprefix("./") for path in self._list("gone")}
        listed = (line.partition(" ./") for line in self._list("written"))
        self.sizes = {path: int(size) for size, _, path in listed if re.fullmatch("[0-9]{1,20}", size)}
        self.sizes |= {name[2:]: self._size(name) for name in self._members if name.startswith("./")}

    def __contains__(self, path: str) -> bool:
        return f"./{path}" in self._members

    def mode(self, path: str) -> str:
        member = self._members[f"./{path}"]
        return LINK if member.issym() else EXECUTABLE if member.mode & 0o100 else FILE

    def read(self, path: str) -> bytes:
        return self._read(self._members[f"./{path}"])

    def _read(self, member: tarfile.TarInfo) -> bytes:
        if member.issym():
            return encode(member.linkname)
        self._output.seek(member.offset_data)
        return self._output.read(member.size)

    def _size(self, name: str) -> int:
        return self._members[name].size if name in self._members else 0

    def _list(self, name: str) -> list[str]:
        if self.is_too_long or name not in self._members:
            return []
        return decode(self._read(self._members[name])).split("\0")[:-1]


class Changes(NamedTuple):
    tree: str
    dropped: tuple[str, ...] = ()  # files that the tool may have meant as part of its change
    excess: str = ""  # the stated limit that it went past, as a sentence; the tree is then unchanged


def changed_tree(store: ObjectStore, tree: str, collected: IO[bytes], ignored_files: IgnoredFiles) -> Changes:
    found = Collected(collected, ignored_files)
    if found.is_too_long:
        return Changes(tree, excess=_TOO_MANY)
    return changes_among(store, tree, found, ignored_files)


def changes_among(store: ObjectStore, tree: str, found: WrittenFiles, ignored_files: IgnoredFiles) -> Changes:
    entries = store.entries(tree)
    sizes = {path: size for path, size in found.sizes.items() if is_inside_tree(path)}
    left_out = ignored_files.among(sizes.keys() - entries.keys(), _rules(store, entries, found, sizes))
    left_out |= {path for path, size in sizes.items() if size > MOST_MB * MB}
    meant = sorted(sizes.keys() - left_out)
    # What is new is a change for sure, so a flood is refused before any of it is read.
    if excess := _excess([sizes[path] for path in meant if path not in entries]):
        return Changes(tree, excess=excess)
    left_out |= {path for path in meant if path not in found}
    seen = _hashed(store, found, [path for path in meant if path in found], write=False)
    changed = [path for path, entry in seen.items() if entry != entries.get(path)]
    earlier = [  # by the tool's other commands
        delta.new.oid
        for delta in store.compare(ignored_files.start.tree, tree)
        if delta.new and delta.path not in found.gone and seen.get(delta.path, delta.new) == delta.new
    ]
    earlier_sizes = [size or 0 for size in store.sizes(earlier)] if earlier else []
    if excess := _excess([*(sizes[path] for path in changed), *earlier_sizes]):
        return Changes(tree, excess=excess)
    removed = (path for path in found.gone & entries.keys() if entries[path].mode != SUBMODULE)
    edits = {**dict.fromkeys(removed), **_hashed(store, found, changed, write=True)}
    dropped = sorted(filter(ignored_files.may_be_meant, left_out))
    return Changes(store.edit(tree, edits), tuple(dropped[:_MOST_NAMED]))


def _excess(sizes: Sequence[int]) -> str:
    return _TOO_MANY if len(sizes) > MOST_FILES else _TOO_LARGE if sum(sizes) > MOST_MB * MB else ""


def _rules(
    store: ObjectStore, entries: Mapping[str, Entry], found: WrittenFiles, sizes: Mapping[str, int]
) -> dict[str, Entry]:
    """The ignore files as the tool left them."""
    written = [
        path
        for path, size in sizes.items()
        if posixpath.basename(path) == IGNORE_FILE and path in found and size <= _LARGEST_IGNORE_FILE
    ]
    kept = {path: entry for path, entry in ignore_files(entries).items() if path not in found.gone}
    return ignore_files(kept | _hashed(store, found, written[:_MOST_IGNORE_FILES], write=True))


def _hashed(store: ObjectStore, found: WrittenFiles, paths: Sequence[str], write: bool) -> dict[str, Entry]:
    if not paths:
        return {}
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        for number, path in enumerate(paths):
            Path(folder, str(number)).write_bytes(found.read(path))
        names = encode("".join(f"{folder}/{number}\n" for number in range(len(paths))))
        hashing = ("hash-object", *(["-w"] if write else []), "--no-filters", "--stdin-paths")
        oids = decode(store.git.run(*hashing, stdin=names)).split()
    return {path: Entry(found.mode(path), oid) for path, oid in zip(paths, oids, strict=True)}
