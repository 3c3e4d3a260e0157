"""What the gateway sends into a sandbox. It needs the standard library alone."""
