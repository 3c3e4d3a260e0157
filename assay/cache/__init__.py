"""The cache: finished entries that commands share, and a scratch folder for each running command."""

from assay.cache.folders import disk_usage, remove_tree
from assay.cache.sharing import write_file, write_shared
from assay.cache.store import Cache, open_cache

__all__ = ["Cache", "disk_usage", "open_cache", "remove_tree", "write_file", "write_shared"]
