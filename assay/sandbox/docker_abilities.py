"""What sets one engine apart from another: Podman's dialect, and the ceilings that it can enforce."""

from dataclasses import dataclass
from typing import Any

from assay.errors import SandboxError
from assay.sandbox.protocol import USER_ID


@dataclass(frozen=True)
class Abilities:
    podman: bool
    cores: int
    cpu_quota: bool  # systemd before 252 gives a rootless engine no CPU controller

    @property
    def owned_by_user(self) -> str:
        """The options that give an empty in-memory folder to the sandbox's user."""
        return "U,notmpcopyup" if self.podman else f"uid={USER_ID},gid={USER_ID}"


def abilities(info: dict[str, Any]) -> Abilities:
    """From the engine's `info`. Raises for one that would run jobs and ignore their ceilings."""
    podman = "BuildahVersion" in info
    rootless = any("name=rootless" in option for option in info.get("SecurityOptions") or ())
    if info.get("OSType") != "linux":
        raise SandboxError("The Docker engine does not run Linux containers.", "Switch it to them.")
    # Podman answers with what the kernel has, which a rootless engine may not be allowed to use.
    controllers = info.get("MemoryLimit") and info.get("PidsLimit")
    if not controllers or (rootless and info.get("CgroupVersion") == "1"):
        raise SandboxError(
            "The engine cannot limit a container's memory and processes.",
            "A rootless engine needs cgroup v2 and a systemd user session.",
        )
    return Abilities(podman, info["NCPU"], bool(info.get("CpuCfsQuota")))
