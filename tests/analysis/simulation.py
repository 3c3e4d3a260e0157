"""Seeded runs of made-up tools whose true rates are known, many at once. Tests and a benchmark share them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import exp, hypot

import numpy
from scipy.special import expit

from assay.analysis.changes import task_score
from assay.analysis.ranking import rank
from assay.records.run import Trial
from assay.stats.paired import holm, largest_gap, rules_out, sign_flip
from assay.stats.proportions import ALPHA, wilson
from assay.stats.ratios import ratio_intervals
from assay.trials.forecast import Work, range_of


@dataclass(frozen=True)
class Tools:
    """A trial passes with log-odds of the tool's skill, plus the task's ease, plus their fit."""

    skills: Sequence[float]  # the first is the best, or equal to it
    ease: float = 1.5  # a standard deviation, as is the next
    fit: float = 0.5
    opposed: bool = False  # what is easy for the first tool is hard for the others

    def rates(self, chance, runs: int, tasks: int):
        """By run, tool and task."""
        ease = chance.normal(0, self.ease, (runs, 1, tasks))
        if self.opposed:
            ease = ease * numpy.array([1] + [-1] * (len(self.skills) - 1))[:, None]
        fit = chance.normal(0, self.fit, (runs, len(self.skills), tasks))
        return expit(numpy.array(self.skills)[:, None] + ease + fit)

    def pass_all(self, n: int):
        points, weights = numpy.polynomial.hermite_e.hermegauss(80)
        rates = expit(numpy.array(self.skills)[:, None] + hypot(self.ease, self.fit) * points)
        return rates**n @ weights / weights.sum()


def for_each_pair(function: Callable[[int, int], object], first, second):
    """Calls the product's own function once for each distinct pair of counts."""
    keys, places = numpy.unique(first * 10_000 + second, return_inverse=True)
    return numpy.array([function(*divmod(int(key), 10_000)) for key in keys])[places].reshape(first.shape)


def shortlists(passed):
    """By run and tool: whether no rival rules it out, and its bound."""
    _, tools, tasks = passed.shape
    ahead = (passed.astype(float) @ (1.0 - passed).swapaxes(1, 2)).astype(int)  # by run, rival and tool
    behind, others = ahead.swapaxes(1, 2), ~numpy.eye(tools, dtype=bool)
    out = for_each_pair(lambda a, b: rules_out(a, b, tools - 1), ahead, behind)
    gaps = for_each_pair(lambda a, b: largest_gap(a, b, tasks, tools - 1), ahead, behind)
    return ~out.any(axis=1), (gaps * others).max(axis=1)


def shortlist_holds(chance, runs: int, tools: Tools, tasks: int, n: int) -> tuple[float, float, float]:
    """The shares of runs with the best tool listed, with every bound true, and with the last ruled out."""
    listed, bounds = shortlists(
        chance.random((runs, len(tools.skills), tasks)) < tools.rates(chance, runs, tasks) ** n
    )
    truth = tools.pass_all(n)
    return listed[:, 0].mean(), (truth[0] - truth <= bounds).all(axis=1).mean(), 1 - listed[:, -1].mean()


def have_a_winner(passed, growths: int = 0):
    tasks = passed.shape[2]
    *_, second, top = numpy.sort(passed.sum(axis=2)).T
    found = for_each_pair(lambda a, b: wilson(a, tasks).lies_above(wilson(b, tasks)), top, second)
    for run in numpy.flatnonzero(found):  # where intervals overlap there is none
        results = dict(zip("abcdefg", passed[run].tolist(), strict=False))
        found[run] = rank(results, growths).winner is not None
    return found


def winners_while_growing(chance, runs: int, tools: Tools, sizes: Sequence[tuple[int, int]]) -> float:
    """The share of runs with a winner at any of these numbers of tasks and trials."""
    rates = tools.rates(chance, runs, sizes[-1][0])
    draws, stopped = chance.random(rates.shape), numpy.zeros(runs, bool)
    for growths, (tasks, n) in enumerate(sizes):
        stopped |= have_a_winner((draws < rates**n)[:, :, :tasks], growths)
    return stopped.mean()


def winners_while_adding_tools(chance, runs: int, tools: Tools, tasks: int) -> float:
    """The share of runs with a winner among the first two tools, or after any further one."""
    passed = chance.random((runs, len(tools.skills), tasks)) < tools.rates(chance, runs, tasks)
    looks = [have_a_winner(passed[:, :count]) for count in range(2, len(tools.skills) + 1)]
    return numpy.any(looks, axis=0).mean()


def alarms(chance, runs: int, tools: Tools, tasks: int, n: int, drop: float = 0) -> float:
    """The share of nights on which `compare` finds a drop. The first tool's log-odds fall by `drop`."""
    before = tools.rates(chance, runs, tasks)
    after = before.copy()
    after[:, 0] /= after[:, 0] + (1 - after[:, 0]) * exp(drop)
    changes = task_score(chance.binomial(n, after), n) - task_score(chance.binomial(n, before), n)
    # A fall of less than one standard deviation is never significant.
    fell = changes.sum(axis=2) < -numpy.sqrt((changes**2).sum(axis=2))
    p_values = numpy.ones(fell.shape)
    p_values[fell] = [sign_flip(each) for each in changes[fell].tolist()]
    return numpy.mean([min(holm(run)) <= ALPHA for run in p_values.tolist()])


def cost_holds(chance, runs: int, tasks: int, skill: float, sigma: float, n: int = 5) -> tuple[float, float]:
    """The coverage of cost per solved task, and of cost per trial, which gives a metered bill.

    A task's price is log-normal, and a trial that fails costs half as much again.
    """
    tool, held = Tools([skill]), []
    [rate] = tool.pass_all(1)
    per_trial = exp(sigma**2 / 2) * (1.5 - rate / 2)
    for _ in range(runs // 100):
        passes = chance.binomial(n, tool.rates(chance, 100, tasks)[:, 0]).astype(float)
        spend = chance.lognormal(0, sigma, passes.shape) * (1.5 * n - passes / 2)
        intervals = ratio_intervals(spend, passes), ratio_intervals(spend, numpy.full(passes.shape, float(n)))
        truths = per_trial / rate, per_trial
        held.append(
            [
                numpy.mean((low <= truth) & (truth <= high))
                for (low, high), truth in zip(intervals, truths, strict=True)
            ]
        )
    return tuple(numpy.mean(held, axis=0))


# A task's price, as a multiple of some usual one.
TAILS = {
    "log-normal, sigma 1": lambda chance, size: chance.lognormal(0, 1, size),
    "log-normal, sigma 1.5": lambda chance, size: chance.lognormal(0, 1.5, size),
    "Pareto, shape 1.5": lambda chance, size: 1 + chance.pareto(1.5, size),
    "one task in 10 is 20 times as dear": lambda chance, size: 1 + 19 * (chance.random(size) < 0.1),
    "one task in 50 is 50 times as dear": lambda chance, size: 1 + 49 * (chance.random(size) < 0.02),
}


def forecast_holds(
    chance, runs: int, tail, pilot: int, tasks: int, frugal: bool = False
) -> tuple[float, float]:
    """The share of runs at n = 5 whose bill is in the range that a pilot gave, and its median high over low.

    A trial's cost varies about its task's price, and is half as much again if it fails.
    """
    n, held, widths = 5, [], []
    for _ in range(runs):
        passed = chance.random((tasks, n)) < Tools([0.5]).rates(chance, 1, tasks).reshape(-1, 1)
        costs = tail(chance, (tasks, 1)) * chance.lognormal(0, 0.3, (tasks, n)) * (1.5 - passed / 2)
        if frugal:
            costs[:, 1:] *= passed.cumprod(axis=1)[:, :-1]
        cells = [{1: Trial.model_construct(solved=bool(each))} for each in passed[:pilot, 0]]
        begun = [n - 1] * int(passed[:pilot, 0].sum() if frugal else pilot)
        rest = range_of(Work(n, frugal, tasks - pilot, begun), cells, costs[:pilot, 0].tolist())
        held.append(rest.low <= costs.sum() - costs[:pilot, 0].sum() <= rest.high)
        widths.append(rest.high / rest.low)
    return float(numpy.mean(held)), float(numpy.median(widths))
