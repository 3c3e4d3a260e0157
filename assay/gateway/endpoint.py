"""Where a tool's model calls go, and the key that goes with them."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

from assay.config.tools import ProtocolName
from assay.errors import InputError

VERSION_SEGMENT = r"/v\d+[a-z0-9]*"
PLACEHOLDER_KEY = "assay-placeholder-key"
# Stand-in keys such as "x" or "none" are no secret, and hiding them would garble honest replies.
_SHORTEST_SECRET = 9


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str = ""
    protocol: ProtocolName = "chat"  # for Assay's own calls; a tool's are told apart by their path
    key: str | None = field(default=None, repr=False)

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

    def hide_key(self, data: bytes) -> bytes:
        return self.scrub(data)

    def scrub(self, data: bytes) -> bytes:
        if self.key is None or len(self.key) < _SHORTEST_SECRET:
            return data
        return data.replace(self.key.encode(), PLACEHOLDER_KEY.encode())


def read_key(variable: str | None, user: str) -> str | None:
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(
            f"{user} needs an API key, and {variable} is not set.",
            f"Export {variable}, or name another variable in `api_key_env`.",
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no API key has.", "Export the key alone.")
    return key
