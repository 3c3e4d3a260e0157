"""Every type that Assay stores."""
