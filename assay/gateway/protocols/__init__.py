"""The four model APIs, and the only paths that the gateway forwards."""

import re
from dataclasses import dataclass

from assay.config.tools import ProtocolName
from assay.gateway.endpoint import VERSION_SEGMENT
from assay.gateway.protocols.base import Api
from assay.gateway.protocols.chat import Chat
from assay.gateway.protocols.gemini import Gemini
from assay.gateway.protocols.messages import Messages
from assay.gateway.protocols.responses import Responses

APIS: dict[ProtocolName, Api] = {
    "chat": Chat(),
    "responses": Responses(),
    "messages": Messages(),
    "gemini": Gemini(),
}


@dataclass(frozen=True)
class ApiRoute:
    protocol: ProtocolName
    metered: bool
    model: str = ""  # where the path names it


def find_route(path: str) -> ApiRoute | None:
    """Files, batches and the rest have no route: they would store data or spend money unseen."""
    for name, api in APIS.items():
        for pattern, metered in ((api.route, True), (api.free_route, False)):
            if pattern and (match := re.fullmatch(f"({VERSION_SEGMENT})?{pattern}", path)):
                return ApiRoute(name, metered, match.groupdict().get("model", ""))
    return None
