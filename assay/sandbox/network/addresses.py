"""Origins and the paths beneath them, and how near to this machine an address is."""

import functools
import ipaddress
import re
import socket
from enum import IntEnum
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import psutil

URL = re.compile(r"\bhttps?://[^\s`'\")<>,|\\]+")
USER_INFO = re.compile(r"(?<=://)[^/\s]+@")
PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+", re.A)
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fec0::/10")
# Clouds hand out a machine's own credentials at these, as they do at link-local addresses.
_METADATA = ("100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24", "fd00:ec2::/32", "fd20:ce::/32")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


class Place(NamedTuple):
    origin: Origin
    path: str  # it ends with a slash

    @classmethod
    def of(cls, url: str) -> Self | None:
        """None for what is no HTTP address. A prefix such as cargo's `sparse+` is passed over."""
        try:
            parts = urlsplit(url)
            scheme, host = parts.scheme.rpartition("+")[2], parts.hostname or ""
            origin = Origin(scheme, host, parts.port or PORTS[scheme])
        except (ValueError, KeyError):
            return None
        return cls(origin, parts.path.rstrip("/") + "/") if _HOST.fullmatch(host) else None

    def holds(self, origin: Origin, path: str) -> bool:
        return origin == self.origin and f"{path}/".startswith(self.path)


class Zone(IntEnum):
    PUBLIC = 0
    PRIVATE = 1  # a company's network
    HOST = 2  # this machine, and what answers only to it


def zone_of(text: str) -> Zone:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or translated or address
    is_special = address.is_loopback or address.is_link_local or address.is_multicast or address.is_reserved
    if is_special or address.packed[0] == 0 or str(address) in _own_addresses():
        return Zone.HOST
    for zone, networks in ((Zone.HOST, _METADATA), (Zone.PRIVATE, _PRIVATE)):
        if any(address in ipaddress.ip_network(network) for network in networks):
            return zone
    return Zone.PUBLIC


def loopback_address(host: str) -> str | None:
    """Where a client in the sandbox would itself connect for this host, were it to pass over the proxy."""
    return "127.0.0.1" if host == "localhost" else host if re.fullmatch(r"127(\.\d+){3}", host) else None


@functools.cache
def _own_addresses() -> frozenset[str]:
    return frozenset(
        each.address.partition("%")[0]
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in (socket.AF_INET, socket.AF_INET6)
    )
