"""What all the trials on one machine share."""

from dataclasses import dataclass

from assay.cache import Cache
from assay.environments import Environments
from assay.gate import Checker
from assay.gateway.meter import Purse
from assay.gateway.prices import Prices
from assay.history import ObjectStore
from assay.sandbox import Sandbox


@dataclass(frozen=True)
class Bench:
    cache: Cache
    sandbox: Sandbox
    store: ObjectStore
    environments: Environments
    checker: Checker
    prices: Prices
    purse: Purse
