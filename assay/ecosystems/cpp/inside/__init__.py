"""Programs that run in the sandbox, on the toolchain's Python. They use only the standard library."""
