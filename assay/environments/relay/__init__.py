"""A build's only way out: a proxy that runs outside the sandbox, and adds the user's logins there."""

from assay.environments.relay.running import Relay

__all__ = ["Relay"]
