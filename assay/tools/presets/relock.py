"""For maintainers: `python -m assay.tools.presets.relock NAME...` after changing a preset's version."""

import sys

from assay.cache import open_cache
from assay.environments import Environments
from assay.sandbox import open_sandbox
from assay.tools.presets import load_preset
from assay.tools.presets.locking import lock_release

if __name__ == "__main__":
    with open_cache() as cache, open_sandbox(cache) as sandbox:
        for preset in map(load_preset, sys.argv[1:]):
            preset.lock.write_bytes(lock_release(preset, cache, Environments(cache, sandbox)))
