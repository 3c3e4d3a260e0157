"""Things that attempt a task."""
