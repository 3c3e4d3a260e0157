"""A stand-in for a model provider, on loopback. It proves that the plumbing works, and scores nothing."""
