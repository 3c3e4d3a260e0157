"""From a project's address to its tracker, with the token that is meant for that host."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from urllib.parse import SplitResult, urlsplit

import requests

from assay.errors import InputError
from assay.gateway.keys import read_secret
from assay.progress import Progress
from assay.review.trackers.api import Api
from assay.review.trackers.base import Tracker
from assay.review.trackers.github import GitHub
from assay.review.trackers.gitlab import GitLab
from assay.sandbox.network.addresses import loopback_address

Kind = Literal["github", "gitlab"]

# These usually hold a token of the public host, so they go to no other unless the user names them.
_USUAL_VARIABLES = {"api.github.com": "GITHUB_TOKEN", "gitlab.com": "GITLAB_TOKEN"}
_API_PATHS = {"github": "/api/graphql", "gitlab": "/api/v4"}


@contextmanager
def open_tracker(
    kind: Kind, url: str, api_url: str | None, token_env: str | None, progress: Progress
) -> Iterator[Tracker]:
    root, project = locate(kind, url, api_url)
    token = read_token(root, token_env)
    with requests.Session() as session:
        # A proxy would see the token of a plain request, which only this machine may be sent.
        session.trust_env = root.startswith("https:")
        api = Api(root, token, session, progress)
        tracker = GitHub(api, project) if kind == "github" else GitLab(api, project)
        tracker.check()
        yield tracker


def locate(kind: Kind, url: str, api_url: str | None) -> tuple[str, str]:
    """The API's address, and the project's path there."""
    site = _checked(url)
    root = f"{site.scheme}://{site.netloc}{_API_PATHS[kind]}"
    if api_url:
        root = _checked(api_url).geturl().rstrip("/")
    elif site.hostname in ("github.com", "www.github.com"):
        root = "https://api.github.com/graphql"
    prefix = urlsplit(root).path.removesuffix(_API_PATHS[kind])  # of a GitLab that is served from a folder
    project = site.path.removeprefix(f"{prefix}/").strip("/").removesuffix(".git")
    name = r"\.?\w[\w.-]*"
    if not re.fullmatch(rf"{name}(/{name}){'' if kind == 'github' else '+'}", project):
        raise InputError(f"{url} is not a project's address.", "Give one such as https://HOST/team/shop.")
    return root, project


def read_token(root: str, token_env: str | None) -> str:
    host = urlsplit(root).netloc
    if not (variable := token_env or _USUAL_VARIABLES.get(host)):
        raise InputError(f"{host} needs a token of its own.", "Name its variable with `--token-env`.")
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        raise InputError("`--token-env` takes a variable's name, in capitals, and not the token itself.")
    return read_secret(variable, host, "a token", "--token-env")


def _checked(url: str) -> SplitResult:
    """No complaint quotes it, as it may hold a password."""
    try:
        parts = urlsplit(url.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise InputError("The tracker's address is not valid.", "Give one such as https://HOST/team/shop.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("The tracker's address holds more than a host and a path.", "Use `--token-env`.")
    if parts.scheme == "http" and not loopback_address(parts.hostname or ""):
        raise InputError(f"The token would go to {parts.hostname} unencrypted.", "Give an https:// address.")
    return parts
