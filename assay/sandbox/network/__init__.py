"""The way out of a sandbox that has no network: a forwarder inside, and checked connections outside."""
