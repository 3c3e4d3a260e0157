"""Sending one request to the provider, with the user's key and headers."""

import asyncio
import io
import re
from collections.abc import Mapping

import aiohttp

from assay.config.tools import ProtocolName
from assay.errors import InputError
from assay.gateway import aws
from assay.gateway.endpoint import Endpoint, provider_name
from assay.gateway.protocols import APIS

# Those that describe the client, its session and its features. Others could pick the account that pays, or
# tell a company's proxy to send the key elsewhere.
_REQUEST_HEADERS = re.compile(
    r"accept|user-agent|originator|version|x-app|x-title|http-referer|x-goog-api-client"
    r"|anthropic-(version|beta|dangerous-direct-browser-access)|openai-beta"
    r"|(x-)?(session|parent-session|thread|conversation)[-_]id|x-session-affinity|x-client-request-id"
    r"|x-(openai|codex|stainless|claude-code|opencode)-.*"
)
_FEATURE_LISTS = ("anthropic-beta", "openai-beta")
_QUERY = ("alt", "beta", "api-version")
_TOKEN_REFUSED = (401, 403)


class KeyUnavailable(aiohttp.ClientError):
    """The provider refused the token, and the command gave no other. The text holds no secret."""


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

    url = endpoint.address(path, {name: query[name] for name in _QUERY if name in query})

    async def post(key: str | None) -> aiohttp.ClientResponse:
        credentials = aws.credentials_in(key or "")
        sent = request_headers(endpoint, protocol, headers, None if credentials else key)
        if credentials:
            sent |= aws.signature_headers(credentials, url, payload)
        return await client.post(
            url,
            data=io.BytesIO(payload),
            headers=sent,
            allow_redirects=False,  # a redirect would carry the key to another host
            # Not aiohttp's `trust_env`, which would also send the provider a password from ~/.netrc.
            proxy=endpoint.proxy_url(),
        )

    command = endpoint.key_command
    if command is None:
        return await post(endpoint.key)
    token = command.token
    reply = await post(token)
    if reply.status not in _TOKEN_REFUSED:
        return reply
    try:
        fresh = await asyncio.to_thread(command.renew, token, reply.status)
    except InputError as error:
        reply.close()
        raise KeyUnavailable(f"the token was refused with {reply.status}, and {error.cause}") from None
    if fresh == token:
        return reply
    reply.close()
    second = await post(fresh)
    if second.status == reply.status:
        command.did_not_help(reply.status)
    return second


def request_headers(
    endpoint: Endpoint, protocol: ProtocolName, from_tool: Mapping[str, str], key: str | None
) -> dict[str, str]:
    """The user's headers override the tool's, except that lists of features are joined."""
    sent = dict(APIS[protocol].required_headers)
    sent |= {
        name.lower(): value for name, value in from_tool.items() if _REQUEST_HEADERS.fullmatch(name.lower())
    }
    sent["content-type"] = "application/json"
    if key:
        sent |= {name.lower(): value for name, value in _authorization(endpoint, protocol, key).items()}
    for spelling, value in (*endpoint.headers, *endpoint.secret_headers):
        name = spelling.lower()
        sent[name] = f"{sent[name]},{value}" if name in _FEATURE_LISTS and name in sent else value
    return sent


def _authorization(endpoint: Endpoint, protocol: ProtocolName, key: str) -> dict[str, str]:
    if name := endpoint.key_header:
        lacks_scheme = name.lower() == "authorization" and " " not in key
        return {name: f"Bearer {key}" if lacks_scheme else key}
    if provider_name(endpoint.url) == "Azure":
        if key.startswith("eyJ"):  # a token of Microsoft Entra, and no key
            return {"authorization": f"Bearer {key}"}
        if protocol in ("chat", "responses"):
            return {"api-key": key}
    return APIS[protocol].authorization(key)
