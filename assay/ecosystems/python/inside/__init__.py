"""Scripts that run inside the sandbox, on the project's own Python: 3.6 or later, standard library only."""
