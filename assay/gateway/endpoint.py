"""Where a tool's model calls go, and the headers and secrets that go with them."""

import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

from assay.config.tools import ProtocolName
from assay.gateway import aws
from assay.gateway.keys import KeyCommand

VERSION_SEGMENT = r"/v\d+[a-z0-9]*"
PLACEHOLDER_KEY = "assay-placeholder-key"
# Stand-in keys such as "x" or "none" are no secret, and hiding them would garble honest replies.
_SHORTEST_SECRET = 9
_SECRET_PARAMETER = re.compile(r"key|token|secret|sig|code|password", re.IGNORECASE)

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str = ""
    protocol: ProtocolName = "chat"  # for Assay's own calls; a tool's are told apart by their path
    key: str | None = field(default=None, repr=False)
    key_command: KeyCommand | None = field(default=None, repr=False)  # in place of `key`
    key_header: str | None = None  # in place of the protocol's own
    headers: Headers = ()
    secret_headers: Headers = field(default=(), repr=False)
    max_input_tokens: int | None = None  # these two are for Assay's own calls
    max_output_tokens: int | None = None

    def address(self, path: str, query: dict[str, str]) -> str:
        """Clients disagree on whether a base URL ends with the API version, so accept both."""
        base = urlsplit(self.url)
        prefix = base.path.rstrip("/")
        if re.search(f"{VERSION_SEGMENT}$", prefix):
            path = re.sub(f"^{VERSION_SEGMENT}(?=/)", "", path)
        return base._replace(
            path=prefix + path, query=urlencode(query | dict(parse_qsl(base.query)))
        ).geturl()

    def proxy_url(self) -> str | None:
        """From the host's proxy variables."""
        url = urlsplit(self.url)
        proxy = getproxies().get(url.scheme)
        if not proxy or proxy_bypass(url.netloc):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def scrub(self, data: bytes) -> bytes:
        """Removes every secret, whether it is quoted as it is, in JSON or in a URL."""
        spellings = set()
        for secret in self._secrets():
            in_json = json.dumps(secret)[1:-1]
            spellings |= {secret, in_json, in_json.replace("/", r"\/"), quote(secret, safe="")}
        # Longest first, so that no part of one secret is left for holding another.
        for spelling in sorted(spellings, key=len, reverse=True):
            data = data.replace(spelling.encode(), PLACEHOLDER_KEY.encode())
        return data

    def _secrets(self) -> list[str]:
        values = [self.key or "", *(self.key_command.issued if self.key_command else ())]
        values += [part for key in values for part in aws.credentials_in(key) or ()]
        for _, value in self.secret_headers:
            values += [value, value.rpartition(" ")[2]]  # a provider quotes the token without its "Bearer"
        query = parse_qsl(urlsplit(self.url).query)
        values += [value for name, value in query if _SECRET_PARAMETER.search(name)]
        return [value for value in values if len(value) >= _SHORTEST_SECRET]


def protocol_of_host(url: str) -> ProtocolName | None:
    """For the addresses that serve Claude in one way only."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if re.search(r"(^|\.)bedrock-runtime(-fips)?\.", host) and not parts.path.strip("/"):
        return "bedrock"
    if re.search(r"aiplatform\.(.+\.)?googleapis\.com$", host):
        return "vertex"
    return "messages" if host == "api.anthropic.com" else None


def provider_name(url: str) -> str:
    """OpenAI or Azure, which clients treat specially. Empty for any other host."""
    host = urlsplit(url).hostname or ""
    if re.fullmatch(r"(\w+\.)?api\.openai\.com", host):
        return "OpenAI"
    return (
        "Azure"
        if re.fullmatch(r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)", host)
        else ""
    )
