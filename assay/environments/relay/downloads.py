"""Files that the relay has fetched. Only it writes here, and each file is checked by hash when it is used."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from assay.cache import Cache
from assay.errors import DiskFullError
from assay.records.base import digest


class StoredFile(NamedTuple):
    sha256: str
    headers: dict[str, str]


class Downloads:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._files, self._requests = cache.shared("relay/files"), cache.shared("relay/requests")

    def open(self, sha256: str) -> IO[bytes] | None:
        try:
            file = (self._files / sha256).open("rb")
        except OSError:
            return None
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            file.close()
            return None
        file.seek(0)
        return file

    def find(self, request: tuple[str, ...]) -> StoredFile | None:
        try:
            return StoredFile(*json.loads((self._requests / digest(request)).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def keeping(
        self, request: tuple[str, ...], headers: dict[str, str], chunks: Iterable[bytes]
    ) -> Iterator[bytes]:
        """Passes the chunks on, and keeps them once the last has come."""
        sha256, held = hashlib.sha256(), b""
        descriptor, name = tempfile.mkstemp(dir=self._cache.scratch)
        partial = Path(name)
        try:
            with open(descriptor, "wb") as file:
                for chunk in chunks:
                    sha256.update(chunk)
                    file.write(chunk)
                    yield held  # one behind, as a build may end the moment that it has all
                    held = chunk
            os.replace(partial, self._files / sha256.hexdigest())
            partial.write_text(json.dumps(StoredFile(sha256.hexdigest(), headers)))
            os.replace(partial, self._requests / digest(request))
        except OSError as error:
            if DiskFullError.explains(error):
                raise DiskFullError(f"The disk that holds {self._cache.root} is full.") from None
            raise
        finally:
            partial.unlink(missing_ok=True)
        yield held
