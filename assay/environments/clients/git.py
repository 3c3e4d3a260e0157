"""What the user's git settings say about fetching dependencies."""

import json
import re
import subprocess

from assay.ecosystems.base import SCRIPTS
from assay.environments.settings import NetworkSettings, found
from assay.errors import InputError
from assay.sandbox.network.addresses import USER_INFO, Place

KEYS = r"^(url\..*\.insteadof|http\.(.*\.extraheader|sslcainfo))$"


def read(settings: NetworkSettings) -> None:
    command = ["git", "config", "--null", "--get-regexp", KEYS]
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
