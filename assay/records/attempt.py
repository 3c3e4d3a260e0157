"""What a tool did, stored before it is scored, so that no fault in scoring can make it run again."""

from assay.records.base import Stored
from assay.records.run import Trial


class Attempted(Stored):
    """A trial's `attempt.json`."""

    trial: Trial  # `solved` is None, unless a limit has ended the tool and so settled it
    tree: str = ""  # what its diff must give; empty where an older release made the diff
    final: bool = False  # it has had a verdict before, so neither the tool nor the judge is called again
