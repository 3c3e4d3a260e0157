"""Commits of one month that lock the same packages must get the same lock."""

from datetime import date

import pytest

from assay import toolchains
from assay.ecosystems.python.resolver import UvRequest, resolve
from assay.environments import Environments
from assay.records.lock import Lock
from assay.sandbox import open_sandbox

pytestmark = pytest.mark.extended


def test_a_resolution_dates_from_its_newest_file_or_its_month(cache):
    python = toolchains.solve(cache, ["python 3.11.*"])
    base = Lock(ecosystem="python", platform=toolchains.host_platform(), toolchain=python)
    with open_sandbox(cache, "bwrap") as sandbox:
        environments = Environments(cache, sandbox)

        def on(day):
            found = resolve(UvRequest(("six",), (), (), date(2021, 5, day)), base, environments)
            return found.packages[0].version, found.complete_on.day

        assert [on(3), on(5), on(20)] == [("1.15.0", 1), ("1.16.0", 5), ("1.16.0", 5)]
