"""Gathering the user's index, proxy and certificate settings from this machine."""

import json
import netrc
import os
import re
import ssl
import subprocess
import urllib.request
from pathlib import Path

import certifi

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import SCRIPTS
from assay.ecosystems.network_settings import NetworkSettings, found, reading
from assay.errors import InputError
from assay.sandbox.network.addresses import USER_INFO, Place

CERTIFICATES = "certificates.pem"
_GIT_KEYS = r"^(url\..*\.insteadof|http\.(.*\.extraheader|sslcainfo))$"
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def certificate_variables() -> tuple[str, ...]:
    """Those that name a file of certificates to trust."""
    declared = (name for each in ECOSYSTEMS.values() for name in each.certificate_variables)
    return ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", *declared)


def from_host() -> NetworkSettings:
    settings = NetworkSettings()
    for path in found("$NETRC", "~/.netrc")[:1]:
        with reading(path, netrc.NetrcParseError):
            for host, (user, _, password) in netrc.netrc(path).hosts.items():
                settings.host_logins["" if host == "default" else host.lower()] = settings.basic(
                    user, password
                )
    clients = [client for each in ECOSYSTEMS.values() for client in each.clients.items()]
    for name, read in (*clients, ("git", _read_git)):
        try:
            read(settings)
        except ValueError as error:  # faults in files are InputErrors already
            raise InputError(f"A variable that holds settings for {name} is not valid: {error}.") from None
    settings.proxies[""] = urllib.request.getproxies_environment()
    settings.files[CERTIFICATES] = _bundle(settings.authorities)
    settings.variables |= dict.fromkeys(certificate_variables(), f"{SCRIPTS}/{CERTIFICATES}")
    return settings


def _read_git(settings: NetworkSettings) -> None:
    """What the user's git settings say about fetching dependencies."""
    command = ["git", "config", "--null", "--get-regexp", _GIT_KEYS]
    listed = subprocess.run(command, cwd="/", capture_output=True, text=True, errors="replace")
    if listed.returncode > 1:
        raise InputError(f"git cannot read its settings: {listed.stderr.strip()}")
    rules = []
    for entry in filter(None, listed.stdout.split("\0")):
        key, _, value = entry.partition("\n")
        url = key.partition(".")[2].rpartition(".")[0]
        if key == "http.sslcainfo":
            settings.authorities += found(value)
        elif not Place.of(url):
            continue  # a rule that leads to ssh would need the user's key
        elif key.endswith(".extraheader"):
            if header := re.fullmatch(r"([\w-]+):(.+)", value):
                settings.file_server(url, settings.header("", header[2], header[1]))
        else:
            old = USER_INFO.sub("", value) if value.startswith("http") else value
            rules.append(f"[url {json.dumps(settings.file_server(url))}]\ninsteadOf = {json.dumps(old)}\n")
    settings.files["gitconfig"] = "".join(rules).encode()
    settings.variables |= {"GIT_CONFIG_GLOBAL": f"{SCRIPTS}/gitconfig", "GIT_TERMINAL_PROMPT": "0"}


def _bundle(more: list[Path]) -> bytes:
    """Certificates alone: such a file may also hold a private key."""
    usual = found(ssl.get_default_verify_paths().cafile, certifi.where())[:1]
    named = found(*map(os.environ.get, certificate_variables()))
    certificates: list[bytes] = []
    for path in dict.fromkeys([*usual, *named, *more]):
        with reading(path) as text:
            certificates += _CERTIFICATE.findall(text.encode())
    return b"".join(certificate + b"\n" for certificate in dict.fromkeys(certificates))
