"""A tree's files as every clone has them, where .gitattributes gives them CRLF or another encoding."""

import tempfile
from pathlib import Path

from assay.history.git import ISOLATED, Git, RefusedError, decode, encode
from assay.history.store import EXECUTABLE, FILE, Entry, ObjectStore

CONVERTING = (b"eol=crlf", b"working-tree-encoding")


def converted_files(store: ObjectStore, tree: str) -> dict[str, Entry]:
    """Those whose bytes in a work tree differ from the stored ones. No filter runs."""
    entries = store.entries(tree)
    attributes = [store.read(entry.oid) for path, entry in entries.items() if path.endswith(".gitattributes")]
    if not any(sign in text for text in attributes for sign in CONVERTING):
        return {}
    with tempfile.TemporaryDirectory(dir=store.folder) as name:
        # The store's own attributes turn every conversion off, so this takes a repository of its own.
        work = Path(name, "work")
        work.mkdir()
        places = {"GIT_DIR": f"{name}/git", "GIT_WORK_TREE": str(work)}
        git = Git(work, {**ISOLATED, **places})
        git.run("init", "--quiet", "--template=", f"--object-format={store.object_format}")
        Path(name, "git/objects/info/alternates").write_bytes(bytes(store.folder / "objects") + b"\n")
        try:
            git.run("read-tree", tree)
            paths = _marked(
                git, [path for path, entry in entries.items() if entry.mode in (FILE, EXECUTABLE)]
            )
            git.run("checkout-index", "--stdin", "-z", stdin=_listed(paths))
        except RefusedError:
            return {}  # no clone could check it out either
        written = {path: Entry(entries[path].mode, store.write((work / path).read_bytes())) for path in paths}
    return {path: entry for path, entry in written.items() if entry != entries[path]}


def _marked(git: Git, paths: list[str]) -> list[str]:
    asked = ("check-attr", "--cached", "--stdin", "-z", "eol", "working-tree-encoding")
    fields = decode(git.run(*asked, stdin=_listed(paths))).split("\0")
    answers = zip(fields[0::3], fields[2::3], strict=False)
    return sorted({path for path, value in answers if value not in ("unspecified", "unset", "set", "lf")})


def _listed(paths: list[str]) -> bytes:
    return encode("".join(f"{path}\0" for path in paths))
