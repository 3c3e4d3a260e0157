"""Root images: a base, the system packages, and the sandbox's user and folders."""

import io
import os
import shlex
import shutil
import subprocess
import threading

import docker
from docker.errors import APIError, ImageNotFound

from assay.cache import Cache
from assay.errors import InputError, SandboxError
from assay.records.base import digest
from assay.records.sandbox import Image, Root
from assay.sandbox.docker_engine import MADE_BY_ASSAY
from assay.sandbox.protocol import DOWNLOADS, HOME, OUT, STATE, USER_ID, WORK

DEBIAN = "bookworm"
DEFAULT_BASE = f"debian:{DEBIAN}-slim"
BOOTSTRAP = "bootstrap"
BOOTSTRAPPED = f"assay-base:{DEBIAN}"
DEFAULT_PACKAGES = ("build-essential", "ca-certificates", "git", "less", "netbase", "pkg-config", "procps")
PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class RootImages:
    def __init__(self, client: docker.DockerClient, cache: Cache) -> None:
        self._client, self._cache = client, cache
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
        if root.dockerfile:
            base = self._build(root.dockerfile)
        elif pinned_base and self._pull(pinned_base):
            base = pinned_base
        elif root.image:
            base = self._named(root.image)
        else:
            base = self._default_base()
        if not (root.dockerfile or root.image or base == BOOTSTRAPPED):
            packages = (*DEFAULT_PACKAGES, *packages)
        digests = self._client.images.get(base).attrs.get("RepoDigests") or [None]
        recipe = root_recipe(digests[0] or base, packages)
        return Image(id=self._build(recipe), base=digests[0], recipe=recipe)

    def _default_base(self) -> str:
        wanted = os.environ.get("ASSAY_DOCKER_BASE")
        if wanted and wanted != BOOTSTRAP:
            return self._named(wanted)
        if self._find(BOOTSTRAPPED):
            return BOOTSTRAPPED
        if not wanted and self._pull(DEFAULT_BASE):
            return DEFAULT_BASE
        self._bootstrap()
        return BOOTSTRAPPED

    def _named(self, name: str) -> str:
        if not self._pull(name):
            raise InputError(f"The image {name} is neither in the engine nor in a registry that answers.")
        return name

    def _find(self, name: str) -> str | None:
        try:
            return self._client.images.get(name).id
        except ImageNotFound:
            return None

    def _pull(self, name: str) -> bool:
        if not self._find(name):
            try:
                self._client.api.pull(name)
            except APIError:
                return False
        return self._find(name) is not None

    def _bootstrap(self) -> None:
        if not shutil.which("debootstrap") or os.geteuid() != 0:
            raise SandboxError(
                "No base image could be pulled, and making one needs root and debootstrap.",
                "Point ASSAY_DOCKER_BASE at a Debian image that you can reach, or use `--sandbox bwrap`.",
            )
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
            repository, tag = BOOTSTRAPPED.split(":")
            self._client.api.import_image_from_file(
                str(folder / "root.tar"), repository, tag, changes=[f"LABEL {MADE_BY_ASSAY}=1"]
            )

    def _build(self, recipe: str) -> str:
        tag = f"assay-root:{digest(recipe)[:24]}"
        if found := self._find(tag):
            return found
        lines = []
        for event in self._client.api.build(
            fileobj=io.BytesIO(recipe.encode()),
            tag=tag,
            labels={MADE_BY_ASSAY: "1"},
            network_mode="host",  # an engine may have no bridge
            buildargs={name: os.environ[name] for name in PROXIES if name in os.environ},  # never stored
            forcerm=True,
            decode=True,
        ):
            self._cache.cancellation.check()
            lines.append(event.get("stream") or event.get("error") or "")
        if found := self._find(tag):
            return found
        raise InputError(
            f"The root image failed to build:\n{''.join(lines)[-1000:]}",
            "Check `image`, `dockerfile` and `system_packages` in assay.toml, and the engine's network.",
        )


def root_recipe(base: str, packages: tuple[str, ...]) -> str:
    folders = " ".join((WORK, OUT, HOME, STATE, DOWNLOADS))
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
