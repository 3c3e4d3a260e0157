"""Pulling images with the user's registry logins. The logins go to the engine, never into a container."""

import re
import warnings
from typing import Any

import docker
from docker.auth import AuthConfig, load_config
from docker.credentials import StoreError
from docker.errors import APIError, DockerException

from assay.cancellation import Cancellation
from assay.errors import InputError, SandboxError

RATE_LIMITED = re.compile(r"toomanyrequests|too many requests|rate limit", re.I)
REFUSED = re.compile(r"denied|unauthorized|authentication required|no basic auth|not found|unknown", re.I)


class Logins(AuthConfig):
    """A credential helper that is gone, as after Docker Desktop is removed, holds up no public image."""

    fault = ""

    def resolve_authconfig(self, registry: str | None = None) -> Any:
        return self._or_plain(lambda config: AuthConfig.resolve_authconfig(config, registry))

    def get_all_credentials(self) -> Any:
        return self._or_plain(AuthConfig.get_all_credentials)

    def _or_plain(self, ask: Any) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ask(self)
        except (DockerException, StoreError, ValueError) as error:
            self.fault = f"A `credsStore` or `credHelpers` in Docker's config.json does not work: {error}"
            return ask(AuthConfig({"auths": self.auths}))


class ImageRegistries:
    def __init__(self, client: docker.DockerClient, cancellation: Cancellation) -> None:
        self._api, self._cancellation = client.api, cancellation
        # The SDK has no public way to go on without a helper.
        self._logins = self._api._auth_configs = Logins(load_config())  # type: ignore[attr-defined]

    def pull(self, name: str) -> None:
        try:
            for event in self._api.pull(name, stream=True, decode=True):
                self._cancellation.check()
                if "error" in event:  # once it has begun to answer, an engine reports failure this way
                    raise self._failure(name, event["error"])
        except APIError as error:
            raise self._failure(name, str(error.explanation)) from None

    def advice(self, complaint: str) -> str:
        """What to do about a pull's or a build's complaint, if a registry or a login may be its cause."""
        if RATE_LIMITED.search(complaint):
            limited = "The registry limits how often you may pull. Run `docker login`, or try again later."
            return f"{limited} {self._logins.fault}".strip()
        return self._logins.fault

    def _failure(self, name: str, complaint: str) -> InputError | SandboxError:
        cause, advice = f"The image {name} could not be pulled: {complaint}", self.advice(complaint)
        if REFUSED.search(complaint) and not RATE_LIMITED.search(complaint):
            return InputError(cause, advice or "Check its name, and `docker login` if it is private.")
        return SandboxError(cause, advice or "Check the engine's network.")
