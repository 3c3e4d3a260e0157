"""Root images: a base, the system packages, and the sandbox's user and folders."""

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable
from functools import partial

import docker
from docker.errors import NotFound

from assay.cache import Cache
from assay.errors import InputError, SandboxError
from assay.records.base import digest
from assay.records.sandbox import Image, Root
from assay.sandbox.docker.dockerfiles import bases, instructions, refuse_host_network
from assay.sandbox.docker.engine import MADE_BY_ASSAY, connect
from assay.sandbox.docker.network import (
    NAME_THE_NETWORK,
    PROXY,
    Network,
    podman_options,
    relayed_network,
)
from assay.sandbox.docker.proxies import BuildProxy, build_arguments
from assay.sandbox.docker.registry import RATE_LIMITED, ImageRegistries
from assay.sandbox.protocol import HOME, OUT, STATE, USER_ID, WORK, Finished, Job

DEBIAN = "bookworm"
DEFAULT_BASE = f"debian:{DEBIAN}-slim"
BOOTSTRAP = "bootstrap"
BOOTSTRAPPED = f"assay-base:{DEBIAN}"
DEFAULT_PACKAGES = ("build-essential", "ca-certificates", "git", "less", "netbase", "pkg-config", "procps")

RunOn = Callable[[str, Job, Callable[[str], None]], Finished]  # a `docker_network.Run`, given an image


class RootImages:
    def __init__(self, client: docker.DockerClient, cache: Cache, run_on: RunOn, podman: bool) -> None:
        self._client, self._cache, self._run_on, self._podman = client, cache, run_on, podman
        self._registries = ImageRegistries(client, cache.cancellation)
        self._known: dict[Root, Image] = {}
        self._lock = threading.Lock()

    def get(self, root: Root, recorded: Image | None = None) -> Image:
        with self._lock:
            if recorded and self._find(recorded.id):
                self._known[root] = recorded
            elif root not in self._known:
                with self._cache.locked("root-image"):
                    self._known[root] = self._make(root, recorded.base if recorded else None)
            return self._known[root]

    def _make(self, root: Root, pinned_base: str | None) -> Image:
        packages = root.system_packages
        ours = root == Root()
        if root.dockerfile:
            base = self._build(root.dockerfile, self._known[Root()].id, ours=False)
        elif pinned_base and self._still_exists(pinned_base):
            base = pinned_base
        elif root.image:
            base = self._named(root.image)
        else:
            base = self._default_base()
        if not (root.dockerfile or root.image or base == BOOTSTRAPPED):
            packages = (*DEFAULT_PACKAGES, *packages)
        # Some engines give a digest to an image that was made here, which no registry has.
        made_here = root.dockerfile or base == BOOTSTRAPPED
        digests = (not made_here and self._client.images.get(base).attrs.get("RepoDigests")) or [None]
        recipe = root_recipe(digests[0] or base, packages)
        if not ours:
            forwarder = self._known[Root()].id
        elif packages and not self._find(_tag(recipe)):
            forwarder = self._build(root_recipe(digests[0] or base, ()), None, ours)
        else:
            forwarder = None
        return Image(id=self._build(recipe, forwarder, ours), base=digests[0], recipe=recipe)

    def _default_base(self) -> str:
        wanted = os.environ.get("ASSAY_DOCKER_BASE")
        if wanted and wanted != BOOTSTRAP:
            return self._named(wanted)
        if self._find(BOOTSTRAPPED):
            return BOOTSTRAPPED
        can_bootstrap = shutil.which("debootstrap") and os.geteuid() == 0
        fault = "Making a base image needs root and debootstrap."
        if not wanted:
            try:
                return self._named(DEFAULT_BASE)
            except (InputError, SandboxError) as error:
                fault = str(error)
        if not can_bootstrap:
            raise SandboxError(fault, "Or point ASSAY_DOCKER_BASE at a Debian image that you can reach.")
        self._bootstrap()
        return BOOTSTRAPPED

    def _named(self, name: str) -> str:
        if not self._find(name):
            self._registries.pull(name)
        return name

    def _still_exists(self, name: str) -> bool:
        """A limit that will pass is no reason to run on another base than the recorded one."""
        try:
            with contextlib.suppress(InputError):
                return bool(self._named(name))
        except SandboxError as error:
            if RATE_LIMITED.search(error.cause):
                raise
        return False

    def _find(self, name: str) -> str | None:
        try:
            return self._client.images.get(name).id
        except NotFound:
            return None

    def _bootstrap(self) -> None:
        with self._cache.temporary() as folder:
            script = (
                f"debootstrap --variant=minbase --include={','.join(DEFAULT_PACKAGES)} {DEBIAN} root"
                " && rm -rf root/var/cache/apt/archives/*.deb root/etc/resolv.conf"
                " && tar -cf root.tar -C root ."
            )
            # In its own mount namespace, so that an interrupted bootstrap leaves no /proc or /sys mounted.
            command = ["timeout", "1800", "unshare", "--mount", "sh", "-c", script]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise SandboxError(f"debootstrap failed: {(done.stdout + done.stderr)[-500:]}")
            # The tag goes in the name, as Podman ignores one that is given apart.
            self._client.api.import_image_from_file(
                str(folder / "root.tar"), BOOTSTRAPPED, changes=[f"LABEL {MADE_BY_ASSAY}=1"]
            )

    def _build(self, recipe: str, forwarder: str | None, ours: bool) -> str:
        """`forwarder` is the image for the job that leads out; with none, the build is offline.

        A recipe that is not `ours` runs what a repository's settings chose.
        """
        tag = _tag(recipe)
        if found := self._find(tag):
            return found
        refuse_host_network(lines := instructions(recipe))
        for base in bases(lines):
            refuse_host_network(self._triggers(base))
        proxy = BuildProxy()
        if forwarder:
            with relayed_network(partial(self._run_on, forwarder), proxy.serve) as network:
                self._prove_joined(network, forwarder)
                log = self._log_of_build(recipe, tag, network)
        else:
            log = self._log_of_build(recipe, tag, None)
        if found := self._find(tag):
            return found
        log = log[-1000:].rstrip()
        cause, advice = f"The root image failed to build:\n{log}{proxy.notes()}", self._registries.advice(log)
        if ours or RATE_LIMITED.search(log):
            raise SandboxError(cause, advice or "Check the engine and its network.")
        settings = (
            "Check `image`, `dockerfile` and `system_packages` in assay.toml."
            " A build's only way out is the proxy that its `http_proxy` and `https_proxy` name."
        )
        raise InputError(cause, f"{settings} {advice}".strip())

    def _triggers(self, image: str) -> list[str]:
        config = self._client.images.get(self._named(image)).attrs.get("Config") or {}
        return [line.strip() for line in config.get("OnBuild") or ()]

    def _prove_joined(self, network: Network, image: str) -> None:
        """An engine may ignore the network that it is asked for. This build fails, so it leaves no image."""
        log = self._log_of_build(f"FROM {image}\nRUN {NAME_THE_NETWORK}; false\n", None, network)
        if network.name not in log:
            raise SandboxError(
                f"The engine cannot keep an image build off this machine's network:\n{log[-500:]}",
                "Use Docker Engine or Podman, or `--sandbox bwrap`.",
            )

    def _log_of_build(self, recipe: str, tag: str | None, network: Network | None) -> str:
        lines = []
        # A client of its own, as the SDK can add Podman's options only to every request.
        with (
            contextlib.closing(connect()) if self._podman else contextlib.nullcontext(self._client) as client
        ):
            if network and self._podman:
                process = client.api.inspect_container(network.container)["State"]["Pid"]
                client.api.params = podman_options(process)
            for event in client.api.build(
                fileobj=io.BytesIO(recipe.encode()),
                tag=tag,
                labels={MADE_BY_ASSAY: "1"},
                network_mode=f"container:{network.container}" if network else "none",
                buildargs=build_arguments(PROXY),
                use_config_proxy=False,
                forcerm=True,
                decode=True,
            ):
                self._cache.cancellation.check()
                lines.append(event.get("stream") or event.get("error") or "")
        return "".join(lines)


def _tag(recipe: str) -> str:
    return f"assay-root:{digest(recipe)[:24]}"


def root_recipe(base: str, packages: tuple[str, ...]) -> str:
    # No job uses the last one. Without it the image would differ from the one that stored suites name.
    folders = " ".join((WORK, OUT, HOME, STATE, "/opt/assay/downloads"))
    lines = [f"FROM {base}", "USER root"]
    if packages:
        lines.append(
            "RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "
            f"{shlex.join(packages)} && rm -rf /var/lib/apt/lists/*"
        )
    lines.append(
        f"RUN mkdir -p {folders} && chown {USER_ID}:{USER_ID} {folders}"
        f" && echo assay:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh >>/etc/passwd"
        f" && echo assay:x:{USER_ID}: >>/etc/group"
    )
    return "\n".join([*lines, "ENTRYPOINT []", 'CMD ["sh"]', ""])
