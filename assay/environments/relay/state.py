"""All that the connections of one step share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.ecosystems.network_settings import NetworkSettings
from assay.environments.relay.authority import Authority
from assay.environments.relay.downloads import Downloads
from assay.environments.relay.faults import SourceFault
from assay.environments.relay.rules import AccessRules
from assay.errors import AssayError
from assay.sandbox.network.addresses import Origin
from assay.sandbox.network.upstream import Upstream


@dataclass(repr=False)
class StepState:
    settings: NetworkSettings
    rules: AccessRules
    authority: Authority
    upstream: Upstream
    proxies: Mapping[str, str]
    downloads: Downloads
    share_key: str  # steps share what they make only where the same programs made it
    sealed: bool
    faults: dict[tuple[Origin, str], SourceFault] = field(
        default_factory=dict
    )  # the last word on each request
    errors: list[AssayError] = field(default_factory=list)
