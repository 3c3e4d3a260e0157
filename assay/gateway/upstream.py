"""Sending one request to the provider, with the user's key and headers."""

import io
import re
from collections.abc import Mapping

import aiohttp

from assay.config.tools import ProtocolName
from assay.gateway.endpoint import Endpoint
from assay.gateway.protocols import APIS

# Others could pick the account that pays, or tell a company's proxy to send the key elsewhere.
_REQUEST_HEADERS = re.compile(
    r"accept|user-agent|anthropic-(version|beta)|openai-beta|originator|session[-_]id|x-(openai|codex)-.*"
)
_QUERY = ("alt", "beta", "api-version")


async def send(
    client: aiohttp.ClientSession,
    endpoint: Endpoint,
    protocol: ProtocolName,
    path: str,
    payload: bytes,
    query: Mapping[str, str],
    headers: Mapping[str, str],
) -> aiohttp.ClientResponse:
    """`query` and `headers` are the tool's own, and are not trusted."""
    sent = dict(APIS[protocol].required_headers)
    sent |= {
        name.lower(): value for name, value in headers.items() if _REQUEST_HEADERS.fullmatch(name.lower())
    }
    sent["content-type"] = "application/json"
    if endpoint.key:
        sent |= APIS[protocol].authorization(endpoint.key)
    return await client.post(
        endpoint.address(path, {name: query[name] for name in _QUERY if name in query}),
        data=io.BytesIO(payload),
        headers=sent,
        allow_redirects=False,  # a redirect would carry the key to another host
        # Not aiohttp's `trust_env`, which would also send the provider a password from ~/.netrc.
        proxy=endpoint.proxy_url(),
    )
