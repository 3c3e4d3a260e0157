"""The model APIs, and the only paths that the gateway forwards."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from assay.config.tools import ProtocolName
from assay.gateway.endpoint import VERSION_SEGMENT
from assay.gateway.protocols.base import Api
from assay.gateway.protocols.chat import Chat
from assay.gateway.protocols.clouds import Bedrock, Vertex
from assay.gateway.protocols.gemini import Gemini
from assay.gateway.protocols.messages import Messages
from assay.gateway.protocols.responses import Responses

APIS: dict[ProtocolName, Api] = {
    "chat": Chat(),
    "responses": Responses(),
    "messages": Messages(),
    "gemini": Gemini(),
    "bedrock": Bedrock(),
    "vertex": Vertex(),
}


@dataclass(frozen=True)
class ApiRoute:
    protocol: ProtocolName
    metered: bool
    model: str = ""  # where the path names it
    path: str = ""  # as it is sent on


def find_route(path: str) -> ApiRoute | None:
    """Files, batches and the rest have no route: they would store data or spend money unseen."""
    for name, api in APIS.items():
        for pattern, metered in ((api.route, True), (api.free_route, False)):
            if pattern and (match := re.fullmatch(f"({VERSION_SEGMENT})?{pattern}", path)):
                return ApiRoute(name, metered, match.groupdict().get("model", ""), _sent_on(match))
    return None


def _sent_on(match: re.Match[str]) -> str:
    path, groups = match.string, match.groupdict()
    if model := groups.get("model"):  # an ARN holds a slash
        path = path[: match.start("model")] + quote(model, safe=":@") + path[match.end("model") :]
    return path[match.end("account") :] if "account" in groups else path
