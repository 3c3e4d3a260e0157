"""Why a machine may deny bubblewrap its user namespace, and the commands that allow it."""

from pathlib import Path

from assay.errors import SandboxError

SETTINGS = Path("/proc/sys")
APPARMOR_REMEDY = """\
Allow them for bubblewrap alone:
  sudo apt-get install bubblewrap
  echo 'abi <abi/4.0>, profile assay-bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' \\
    | sudo tee /etc/apparmor.d/assay-bwrap
  sudo apparmor_parser -r /etc/apparmor.d/assay-bwrap
or, on a throwaway machine such as a CI runner, for every program:
  sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"""
# Each setting, the value with which it denies, and one with which it allows.
SWITCHES = (("kernel.unprivileged_userns_clone", "0", "1"), ("user.max_user_namespaces", "0", "15000"))


def explained(error: SandboxError) -> SandboxError:
    """`error` is from a sandbox that did not start."""
    for name, denying, allowing in SWITCHES:
        if _setting(name) == denying:
            return SandboxError(
                f"This machine has user namespaces switched off ({name} is {denying}). {error.cause}",
                f"Allow them with `sudo sysctl -w {name}={allowing}`.",
            )
    if not any(words in error.cause.lower() for words in ("permission", "not permitted")):
        return error
    if _setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return SandboxError(
            f"AppArmor limits user namespaces here, as it does from Ubuntu 24.04 on. {error.cause}",
            APPARMOR_REMEDY,
        )
    return SandboxError(
        error.cause, "bubblewrap needs user namespaces, which a container usually denies to what runs in it."
    )


def _setting(name: str) -> str | None:
    try:
        return SETTINGS.joinpath(*name.split(".")).read_text().strip()
    except OSError:
        return None
