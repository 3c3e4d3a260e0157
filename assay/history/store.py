"""A scratch git directory in which trees are read, edited and compared."""

import functools
import hashlib
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from assay.errors import GitError
from assay.history.git import ISOLATED, Git, MissingObjectError, PatchError, RefusedError, decode, encode

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
# These outrank a tree's own .gitattributes, so that an archive holds the stored bytes.
RAW_ATTRIBUTES = "* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding\n"
CONFIG = "[core]\nignoreCase = false\nprecomposeUnicode = false\nprotectNTFS = false\nsymlinks = true\n"


class Entry(NamedTuple):
    mode: str
    oid: str


class Delta(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class ObjectStore:
    """Trees are named by object id and paths are literal. Safe to share between threads."""

    def __init__(self, folder: Path, borrowed: Sequence[Path] = (), object_format: str = "sha1") -> None:
        """`folder` is new and empty; `borrowed` are object folders that are read and never written."""
        self.git = Git(folder, {**ISOLATED, "GIT_DIR": str(folder)})
        self.git.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        (folder / "info").mkdir()
        (folder / "info" / "attributes").write_text(RAW_ATTRIBUTES)
        with (folder / "config").open("a") as config:
            config.write(f"{CONFIG}[tar]\numask = 022\n")
        (folder / "objects" / "info" / "alternates").write_bytes(b"".join(bytes(p) + b"\n" for p in borrowed))
        self.folder, self.object_format = folder, object_format
        self.empty_tree = self.git.text("mktree")
        self.entries = functools.lru_cache(maxsize=12)(self._entries)
        self.read = functools.lru_cache(maxsize=256)(self._read)

    def close(self) -> None:
        self.git.close()

    def tree_of(self, commit: str) -> str:
        return self.git.text("rev-parse", "--verify", f"{commit}^{{tree}}")

    def _entries(self, tree: str) -> Mapping[str, Entry]:
        entries = {}
        for record in decode(self.git.run("ls-tree", "-r", "-z", tree)).split("\0")[:-1]:
            details, _, path = record.partition("\t")
            mode, _, oid = details.split(" ")
            entries[path] = Entry(mode, oid)
        return entries

    def _read(self, oid: str) -> bytes:
        content = self.git.read_object(oid) if self.object_format == "sha1" else None
        return self.read_many([oid])[0] if content is None else content  # which names the fault

    def read_many(self, oids: Sequence[str]) -> list[bytes]:
        output = self.git.run("cat-file", "--batch", stdin=_lines(oids)) if oids else b""
        contents, position = [], 0
        for oid in oids:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise MissingObjectError(f"The object {oid} is not in the clone.")
            contents.append(output[start : start + int(size)])
            position = start + int(size) + 1
        return contents

    def sizes(self, oids: Sequence[str]) -> list[int | None]:
        """None for an object that the store lacks."""
        lines = self.git.run("cat-file", "--batch-check=%(objectsize)", stdin=_lines(oids)).splitlines()
        return [int(line) if line.isdigit() else None for line in lines]

    def write(self, content: bytes) -> str:
        return decode(self.git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=content)).strip()

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """`tree` with paths set or removed. An entry displaces a file or folder that is in its way."""
        if not edits:
            return tree
        absent = Entry("0", "0" * len(tree))
        removals_first = sorted(edits.items(), key=lambda edit: edit[1] is not None)
        records = (f"{' '.join(entry or absent)}\t{path}\0" for path, entry in removals_first)
        return self._through_index(tree, ("update-index", "-z", "--index-info"), encode("".join(records)))

    def apply(self, tree: str, patch: bytes, *options: str) -> str:
        """`tree` with a patch applied. PatchError is the patch's fault, and any other GitError is ours."""
        if not patch:
            return tree
        command = ("apply", "--cached", "--whitespace=nowarn", *options)
        try:
            return self._through_index(tree, command, patch)
        except GitError:
            # git has the same words and exit code for both, so a control decides.
            self._prove_sound(tree)
        try:
            return self._through_index(tree, command, patch)
        except RefusedError as error:
            raise PatchError(error.cause) from None

    def _prove_sound(self, tree: str) -> None:
        """Raise unless every file of the tree can be read as it was stored, and a new tree can be written."""
        oids = sorted({entry.oid for entry in self._entries(tree).values() if entry.mode != SUBMODULE})
        for oid, content in zip(oids, self.read_many(oids), strict=True):
            if hashlib.new(self.object_format, b"blob %d\0%b" % (len(content), content)).hexdigest() != oid:
                raise GitError(f"The git object {oid} is damaged.")
        fresh = uuid.uuid4().hex
        self.edit(tree, {fresh: Entry(FILE, self.write(fresh.encode()))})

    def _through_index(self, tree: str, command: Sequence[str], stdin: bytes) -> str:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git.run("read-tree", tree, variables=index)
            self.git.run(*command, stdin=stdin, variables=index)
            return decode(self.git.run("write-tree", variables=index)).strip()

    def compare(self, old: str, new: str) -> list[Delta]:
        if old == new:
            return []
        fields = decode(self.git.run("diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
        deltas = []
        for details, path in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, old_oid, new_oid, _ = details[1:].split(" ")
            before, after = Entry(old_mode, old_oid), Entry(new_mode, new_oid)
            deltas.append(Delta(path, before if int(old_mode) else None, after if int(new_mode) else None))
        return deltas

    def patch(self, old: str, new: str) -> bytes:
        return self.git.run("diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames", old, new)

    def archive(self, tree: str) -> bytes:
        return self.git.run("archive", "--format=tar", tree)

    def pack(self, trees: Iterable[str], folder: Path) -> None:
        """Write what the trees reach, and nothing else, as a pack in `folder`."""
        objects = self.git.run("rev-list", "--objects", "--stdin", stdin=_lines(trees))
        # git renames the pack into place, which fails from one file system to another.
        with tempfile.TemporaryDirectory(dir=self.folder) as near:
            self.git.run("pack-objects", "--quiet", f"{near}/pack", stdin=objects)
            for file in Path(near).iterdir():
                shutil.copyfile(file, folder / file.name)


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
