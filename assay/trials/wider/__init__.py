"""Whether a tree that passed the graded tests breaks something else. See adr/wider-tests.md."""

from assay.trials.wider.checking import WiderTests

__all__ = ["WiderTests"]
