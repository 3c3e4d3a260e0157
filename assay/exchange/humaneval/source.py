"""Finding the data files in what the user named: a file, a folder, a git repository, or a URL of either."""

import http.client
import os
import re
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from assay.cache import Cache
from assay.errors import InputError
from assay.history import open_repository
from assay.history.source import CREDENTIALS, URL
from assay.records.bounded import check_size, read_file, read_stream

BUILTIN = "builtin"
_DATA = r"\.jsonl?(\.gz)?$"
_PUBLISHED_NAME = re.compile(rf"(^|/)human[_-]?eval[^/]*{_DATA}", re.I)
_PLUS = "HumanEvalPlus-OriginFmt"
_SILENT_SECONDS = 60


def read_source(source: str, cache: Cache) -> dict[str, bytes]:
    """Each data file's content, by the name to give it in a complaint."""
    path = Path(source).expanduser()
    if source == BUILTIN and not path.is_file():
        return {BUILTIN: read_file(Path(__file__).with_name("builtin.jsonl"))}
    remote = bool(URL.match(source)) and not os.path.exists(source)
    if remote and re.search(_DATA, urlsplit(source).path):
        shown = CREDENTIALS.sub("", source).partition("?")[0]
        return {shown: _download(source, shown)}
    if remote or ((path / "HEAD").is_file() and (path / "objects").is_dir()):
        with open_repository(source, cache) as repository:
            store = repository.store
            entries = store.entries(store.tree_of(repository.resolve("HEAD")))
            oids = {name: entries[name].oid for name in _data_files(entries, repository.location)}
            for name, size in zip(oids, store.sizes(list(oids.values())), strict=True):
                check_size(size or 0, name)
            return {name: store.read(oid) for name, oid in oids.items()}
    if path.is_dir():
        found = _data_files((str(each) for each in path.rglob("*.json*") if each.is_file()), source)
        return {name: read_file(Path(name)) for name in found}
    if not path.exists():
        raise InputError(
            f"{source} does not exist.", f"Give a file, a folder, a URL, or `{BUILTIN}` for five examples."
        )
    return {source: read_file(path)}


def _data_files(paths: Iterable[str], source: str) -> list[str]:
    found = sorted(filter(_PUBLISHED_NAME.search, paths))
    if not found:
        raise InputError(
            f"{source} has no file with a name like HumanEval.jsonl.gz.", "Name the file itself."
        )
    # The release of HumanEval+ holds the same problems in several forms.
    only_plus = all("HumanEvalPlus" in path for path in found)
    return (only_plus and [path for path in found if _PLUS in path][:1]) or found


def _download(url: str, shown: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=_SILENT_SECONDS) as response:
            content = read_stream(response, shown)
            return content + bytes(response.read())  # which reads nothing, but raises if it was cut short
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = "it holds credentials" if CREDENTIALS.search(url) else getattr(error, "reason", error)
        raise InputError(
            f"{shown} could not be downloaded: {cause}.", "Download it yourself, then give the file."
        ) from None
