"""For when inference fails: `assay shell` and `assay repair`."""
