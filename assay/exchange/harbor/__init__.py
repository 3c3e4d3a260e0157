"""Tasks as folders for the Harbor harness. Each stands alone: it needs Docker, and not Assay."""
