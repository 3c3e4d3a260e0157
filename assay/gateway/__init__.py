"""A trial's only way out: it carries model calls to one endpoint, holds the key and counts the cost."""
