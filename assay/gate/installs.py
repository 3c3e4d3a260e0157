"""What installing a project produced, kept so that trees with the same build inputs install once."""

import threading
from collections import OrderedDict

from assay.cache import Cache
from assay.ecosystems.base import ONLY_THIS_TREE
from assay.records.base import digest
from assay.sandbox import unpack

LARGEST_STORED = 4 * 1024 * 1024  # compiled projects would fill the cache, a copy for each commit
MEMORY_BYTES = 512 * 1024 * 1024


class Installs:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, key: str, tree: str) -> bytes | None:
        with self._lock:
            if products := self._recent.get(key) or self._recent.get(digest(key, tree)):
                return products
        stored = self._cache.find("installs", key)
        return (stored / "products.tar").read_bytes() if stored else None

    def keep(self, key: str, tree: str, products: bytes, lasting: bool) -> None:
        reusable = lasting and ONLY_THIS_TREE.lstrip("/") not in unpack(products)
        if reusable and len(products) <= LARGEST_STORED:
            self._cache.entry("installs", key, lambda folder: (folder / "products.tar").write_bytes(products))
            return
        with self._lock:
            self._recent[key if reusable else digest(key, tree)] = products
            while len(self._recent) > 2 and sum(map(len, self._recent.values())) > MEMORY_BYTES:
                self._recent.popitem(last=False)
