"""The Docker back end, which also drives Podman. It loads on demand, as its client is slow to import."""
