"""Whether the shortlist, cost intervals, growing runs, `compare` and forecasts keep their promises.

From the repository's root: python -m benchmarks.simulations
Prints the table in docs/statistics.md, and exits with 1 if the worst setting of a row misses its target.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import product

import numpy

from tests.analysis.simulation import (
    TAILS,
    Tools,
    alarms,
    cost_holds,
    forecast_holds,
    shortlist_holds,
    winners_while_adding_tools,
    winners_while_growing,
)

RUNS = 2000
TOOLS, TASKS, TRIALS = (2, 3, 6), (30, 75, 200), (1, 5)
DIFFICULTIES = ((1.5, 0.5), (0, 1.6))  # alike for all tools, or each tool's own
GROWTHS = (
    [(tasks, 5) for tasks in (30, 64, 98, 132, 166, 200)],
    [(tasks, 1) for tasks in (30, 44, 64, 94, 137, 200)],
    [(50, n) for n in range(1, 7)],
)

# What is counted, its share of runs in each setting, and the target for all of them.
Figure = tuple[str, Sequence[float], str, float | None]


def figures() -> Iterator[Figure]:
    chance = numpy.random.default_rng(0)
    leads = product(TOOLS, TASKS, TRIALS, DIFFICULTIES, (0, 0.3, 1.5))
    listed, bounded, _ = zip(
        *(
            shortlist_holds(chance, RUNS, Tools([1] + [1 - lead] * (tools - 1), *difficulty), tasks, n)
            for tools, tasks, n, difficulty, lead in leads
        ),
        strict=True,
    )
    yield "The best tool is on the shortlist", listed, "at least", 0.95
    yield "Every bound holds at once", bounded, "at least", 0.93
    for sigmas, target in (((0.5, 1, 1.5), 0.93), ((2,), None)):
        costs = [cost_holds(chance, RUNS, *setting) for setting in product(TASKS, (-1.5, 0, 2.5), sigmas)]
        for name, held in zip(
            ("Cost per solved task", "A metered bill"), zip(*costs, strict=True), strict=True
        ):
            yield f"{name} is in its interval, sigma {', '.join(map(str, sigmas))}", held, "at least", target
    equal = [Tools([skill] * tools, *each) for tools, each, skill in product(TOOLS, DIFFICULTIES, (0, 2))]
    for name, fields in (
        ("equal tools", equal),
        ("two equal tools of opposite strengths", [Tools([0, 0], 3, 0.5, True)]),
    ):
        false = [winners_while_growing(chance, RUNS, *setting) for setting in product(fields, GROWTHS)]
        yield f"A winner at any of six sizes, {name}", false, "at most", 0.05
    nights = product((1, *TOOLS), TASKS, TRIALS)
    false = [alarms(chance, 5 * RUNS, Tools([1] * tools), tasks, n) for tools, tasks, n in nights]
    yield "`compare` raises a false alarm", false, "at most", 0.05
    found = [alarms(chance, RUNS, Tools([1, 1]), 50, 5, drop=0.75)]
    fall = Tools([1, 0.25]).pass_all(1)
    yield (
        f"`compare` finds pass@1 down from {fall[0]:.0%} to {fall[1]:.0%}, on 50 tasks",
        found,
        "at least",
        None,
    )
    yield from savings()


def savings() -> Iterator[Figure]:
    chance = numpy.random.default_rng(0)
    fields = (*(Tools([0] * 7, *each) for each in DIFFICULTIES), Tools([0] * 7, 3, 0.5, True))
    false = [winners_while_adding_tools(chance, RUNS, *setting) for setting in product(fields, TASKS)]
    yield "A winner as equal tools are added, from two to seven", false, "at most", 0.05
    firsts = [cost_holds(chance, RUNS, *each, n=1) for each in product(TASKS, (-1.5, 0, 2.5), (0.5, 1, 1.5))]
    for name, held in zip(("Cost per solved task", "A metered bill"), zip(*firsts, strict=True), strict=True):
        yield f"{name} is in its interval, from first trials alone", held, "at least", 0.93
    settings = list(product((5, 10, 30), (100,), (False, True)))
    extreme = {"log-normal, sigma 2": lambda chance, size: chance.lognormal(0, 2, size)}
    for name, tail in (TAILS | extreme).items():
        holds = [forecast_holds(chance, RUNS // 5, tail, *setting)[0] for setting in settings]
        yield f"The forecast holds the bill: {name}", holds, "at least", 0.85 if name in TAILS else None


def main() -> int:
    print("| Share of runs in which | Settings | Mean | Worst | Target |\n|---|--:|--:|--:|--:|")
    missed = False
    for name, shares, side, target in figures():
        sign = 1 if side == "at least" else -1
        worst = sign * min(sign * share for share in shares)
        missed |= target is not None and sign * worst < sign * target
        goal = f"{side} {target:.0%}" if target else "none"
        print(f"| {name} | {len(shares)} | {numpy.mean(shares):.1%} | {worst:.1%} | {goal} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
