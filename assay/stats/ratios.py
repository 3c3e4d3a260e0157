"""The interval of a ratio of sums over tasks, such as the cost of a solved task."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from assay.stats.proportions import ALPHA, student

if TYPE_CHECKING:
    from numpy import float64, uint8
    from numpy.typing import NDArray

    Floats = NDArray[float64]

FEWEST_TASKS = 5
_BLOCKS, _RESAMPLES_IN_A_BLOCK = 20, 100  # in blocks, so that a large suite needs little memory


def ratio_interval(amounts: Sequence[float], counts: Sequence[int]) -> tuple[float, float] | None:
    """For sum(amounts) / sum(counts). None when there is too little to resample.

    The upper end is infinite when resamples with no count or no amount are too common to ignore.
    """
    if len(amounts) < FEWEST_TASKS or not any(counts):
        return None
    if not any(amounts):
        return 0, 0
    import numpy

    low, high = ratio_intervals(numpy.array([amounts], float), numpy.array([counts], float))
    return float(low[0]), float(high[0])


def ratio_intervals(amounts: "Floats", counts: "Floats") -> tuple["Floats", "Floats"]:
    """A studentised bootstrap of the ratio's logarithm, for many runs at once: one to a row."""
    import numpy

    tasks = amounts.shape[1]
    terms = numpy.stack([amounts, counts, amounts**2, amounts * counts, counts**2])
    with numpy.errstate(all="ignore"):
        ratio, error = _ratio_and_error(terms.sum(axis=2, keepdims=True), tasks)
        sums = numpy.concatenate([terms @ block for block in _resamples(tasks)], axis=2)
        resampled, errors = _ratio_and_error(sums, tasks)
        # A resample of tasks that are all alike has no error, and would make the interval endless.
        pivots = numpy.log(resampled / ratio) / numpy.maximum(errors, error / 5)
        pivots = numpy.nan_to_num(pivots, nan=0, posinf=0, neginf=0)
        above, below = numpy.quantile(pivots, [ALPHA / 2, 1 - ALPHA / 2], axis=1)
        # No resample holds a task dearer than the dearest seen, so the upper end is stretched by
        # twice the relative error of the amounts. That is near nothing unless they have a long tail.
        stretch = 1 + 2 * amounts.std(axis=1, ddof=1) / amounts.mean(axis=1) / tasks**0.5
        least = student(tasks)
        low = ratio[:, 0] * numpy.exp(-error[:, 0] * numpy.maximum(below, least))
        high = ratio[:, 0] * numpy.exp(error[:, 0] * numpy.maximum(-above, least) * stretch)
    unbounded = (sums[0] * sums[1] == 0).mean(axis=1) > ALPHA / 2
    return low, numpy.where(unbounded, numpy.inf, high)


def _ratio_and_error(sums: "Floats", tasks: int) -> tuple["Floats", "Floats"]:
    """The standard error is that of the logarithm, by the delta method."""
    amount, count, amount_squares, products, count_squares = sums
    variance = amount_squares / amount**2 - 2 * products / (amount * count) + count_squares / count**2
    return amount / count, (variance.round(14).clip(0) * tasks / (tasks - 1)) ** 0.5


@lru_cache(maxsize=1)
def _resamples(tasks: int) -> list["NDArray[uint8]"]:
    """How often each resample draws each task."""
    import numpy

    chance = numpy.random.default_rng(0)  # one run always gives one report
    draws = (chance.multinomial(tasks, [1 / tasks] * tasks, _RESAMPLES_IN_A_BLOCK) for _ in range(_BLOCKS))
    return [block.T.astype(numpy.uint8) for block in draws]
