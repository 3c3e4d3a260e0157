"""What a tool did, as its model calls show it, in Harbor's Agent Trajectory Interchange Format (ATIF)."""
