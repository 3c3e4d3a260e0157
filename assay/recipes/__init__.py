"""How a project's CI and task runners run its tests, as of one tree. Start at `reading.read_recipe`.

Files are only read. What they say is the repository's own text, so it may run only inside a sandbox.
"""
