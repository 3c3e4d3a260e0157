"""What runs in an exported task's container, as root, on the verifier's own interpreter."""
