"""A figure that never travels without its uncertainty."""

from assay.records.base import Record


class Estimate(Record):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def lies_above(self, other: "Estimate") -> bool:
        return self.low > other.high
