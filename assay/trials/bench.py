"""What all the trials of a run share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from assay.cache import Cache
from assay.environments import Environments
from assay.gate import Checker
from assay.gateway.meter import Purse
from assay.gateway.prices import Prices
from assay.history import ObjectStore
from assay.sandbox import Sandbox, open_sandbox
from assay.suite import Suite


@dataclass(frozen=True)
class Bench:
    cache: Cache
    sandbox: Sandbox
    store: ObjectStore
    environments: Environments
    checker: Checker
    prices: Prices
    purse: Purse


@contextmanager
def open_bench(
    suite: Suite, cache: Cache, kind: str, prefer: str, prices: Prices, purse: Purse
) -> Iterator[Bench]:
    with open_sandbox(cache, kind, prefer) as sandbox, suite.objects(cache) as store:
        yield Bench(
            cache, sandbox, store, Environments(cache, sandbox), Checker(cache, sandbox, store), prices, purse
        )
