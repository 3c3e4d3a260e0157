"""Gathering the user's index, proxy and certificate settings from this machine."""

import netrc
import os
import re
import ssl
import urllib.request
from pathlib import Path

import certifi

from assay.ecosystems.base import SCRIPTS
from assay.environments.clients import cargo, git, go, gradle, maven, npm, python
from assay.environments.settings import NetworkSettings, found, reading
from assay.errors import InputError

CERTIFICATES = "certificates.pem"
BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE")
EXTRA_VARIABLES = ("GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")
POINTERS = {CERTIFICATES: (*BUNDLE_VARIABLES, *EXTRA_VARIABLES)}
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def from_host() -> NetworkSettings:
    settings = NetworkSettings()
    for path in found("$NETRC", "~/.netrc")[:1]:
        with reading(path, netrc.NetrcParseError):
            for host, (user, _, password) in netrc.netrc(path).hosts.items():
                settings.host_logins["" if host == "default" else host.lower()] = settings.basic(
                    user, password
                )
    for client in (python, npm, go, cargo, maven, gradle, git):
        try:
            client.read(settings)
        except ValueError as error:  # faults in files are InputErrors already
            name = client.__name__.rpartition(".")[2]
            raise InputError(f"A variable that holds settings for {name} is not valid: {error}.") from None
    settings.proxies[""] = urllib.request.getproxies_environment()
    settings.files[CERTIFICATES] = _bundle(settings.authorities)
    settings.variables |= dict.fromkeys(POINTERS[CERTIFICATES], f"{SCRIPTS}/{CERTIFICATES}")
    return settings


def _bundle(more: list[Path]) -> bytes:
    """Certificates alone: such a file may also hold a private key."""
    usual = found(ssl.get_default_verify_paths().cafile, certifi.where())[:1]
    named = found(*map(os.environ.get, POINTERS[CERTIFICATES]))
    certificates: list[bytes] = []
    for path in dict.fromkeys([*usual, *named, *more]):
        with reading(path) as text:
            certificates += _CERTIFICATE.findall(text.encode())
    return b"".join(certificate + b"\n" for certificate in dict.fromkeys(certificates))
