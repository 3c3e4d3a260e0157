"""All that the data supports for a buyer: a shortlist, how far behind each could be, and what each costs."""

from collections.abc import Iterator, Sequence

from assay.analysis.eligibility import Eligible
from assay.analysis.phrases import dollars, listed, points, round_dollars
from assay.analysis.scenarios import Scenario, as_scored, every_scenario, only
from assay.records.comparison import Bill, Bound, Decision, Workload
from assay.records.scores import Amount, Estimate, ToolResult
from assay.stats.paired import largest_gap, rules_out


def decide(chosen: Eligible, tools: Sequence[ToolResult], winner: str | None, workload: Workload) -> Decision:
    rivals = {tool.name: tool for tool in tools if tool.role != "control"}
    measured = chosen.contenders if chosen.rows else []
    scenarios = every_scenario(chosen)
    standing = [winner] if winner else [name for name in measured if not _is_ruled_out(name, scenarios)]
    # A shortlist of one, or a bound of nothing, would name a winner in other words.
    runner_up = _runner_up(chosen, standing[0]) if len(standing) == 1 and not winner else None
    shortlist = [name for name in rivals if name in standing or name == runner_up or name not in measured]
    behind = {
        name: max(_behind(name, scenarios), 0 if winner else 1 / len(chosen.rows))
        for name in (measured if len(measured) > 1 else ())
    }
    bills = [_bill(tool, workload) for tool in rivals.values()] if workload != Workload() else []
    cheapest, remark = _cheapest([rivals[name] for name in shortlist], bills, behind)
    sentences = _about_the_shortlist(list(rivals), shortlist, measured, runner_up)
    return Decision(
        shortlist=tuple(shortlist),
        bounds=tuple(Bound(tool=name, behind=behind.get(name)) for name in shortlist),
        cheapest=cheapest,
        workload=workload,
        bills=tuple(bills),
        summary=" ".join(filter(None, [*sentences, remark])),
    )


def _is_ruled_out(name: str, scenarios: Sequence[Scenario]) -> bool:
    rivals = [rival for rival in scenarios[0].most if rival != name]

    def beaten(rival: str, scenario: Scenario) -> bool:
        theirs, ours = scenario.least[rival], scenario.most[name]
        return rules_out(only(theirs, ours), only(ours, theirs), len(rivals))

    return any(all(beaten(rival, scenario) for scenario in scenarios) for rival in rivals)


def _behind(name: str, scenarios: Sequence[Scenario]) -> float:
    return max(
        largest_gap(only(theirs, ours), only(ours, theirs), len(ours), len(scenario.most) - 1)
        for scenario in scenarios
        for ours in [scenario.least[name]]
        for rival, theirs in scenario.most.items()
        if rival != name
    )


def _runner_up(chosen: Eligible, top: str) -> str | None:
    totals = {name: sum(passed) for name, passed in as_scored(chosen).most.items() if name != top}
    return max(totals, key=totals.__getitem__, default=None)


def _bill(tool: ToolResult, workload: Workload) -> Bill:
    tasks = workload.tasks_per_month
    if tool.setup.seat_usd is not None:
        usd = Amount(value=tool.setup.seat_usd * workload.seats) if workload.seats else None
        each = _per_solved(usd.value / tasks, tool.pass_at_1) if usd and tasks and tool.pass_at_1 else None
        return Bill(tool=tool.name, basis="seat", usd=usd, per_solved_usd=each)
    each = tool.usage.cost_per_trial if tool.usage else None
    usd = each.times(tasks) if each and tasks else None
    return Bill(tool=tool.name, basis="metered", usd=usd)


def _per_solved(per_task: float, rate: Estimate) -> Amount | None:
    if not rate.value:
        return None
    return Amount(value=per_task / rate.value, low=per_task / rate.high, high=per_task / rate.low)


def _cheapest(
    shortlist: Sequence[ToolResult], bills: Sequence[Bill], behind: dict[str, float]
) -> tuple[str | None, str]:
    """Its name and what to say of it. There is none while any cost on the shortlist is unknown."""
    names = [tool.name for tool in shortlist]
    if len(names) < 2 or not behind.keys() >= set(names):
        return None, ""
    measure, costs = (
        "monthly bill",
        {bill.tool: bill.usd for bill in bills if bill.usd and bill.tool in names},
    )
    if len(costs) < len(names):
        if any(tool.setup.seat_usd is not None for tool in shortlist):
            return None, "Seats and metered use can be compared only by their monthly bills."
        measure = "cost per solved task"
        costs = {tool.name: tool.cost_per_solved for tool in shortlist if tool.cost_per_solved}
    if len(costs) < len(names):
        return None, ""
    name, second, *_ = ranked = sorted(costs, key=lambda each: costs[each].value)
    written = round_dollars if measure == "monthly bill" else dollars
    if written(costs[name].value) == written(costs[second].value):
        return None, ""
    remark = (
        f"On the shortlist, {name} has the lowest {measure} ({written(costs[name].value)}), "
        f"and it is within {points(behind[name])} of any other tool."
    )
    seats = {bill.tool for bill in bills if bill.basis == "seat"}  # whose price is exact
    highest = costs[name].value if name in seats else costs[name].high
    lowest = {each: costs[each].value if each in seats else costs[each].low or 0 for each in ranked[1:]}
    if close := [each for each, low in lowest.items() if highest is None or low <= highest]:
        remark += f" The costs are uncertain enough that {listed(close, 'or')} could be as cheap."
    return name, remark


def _about_the_shortlist(
    rivals: Sequence[str], shortlist: Sequence[str], measured: Sequence[str], runner_up: str | None
) -> Iterator[str]:
    if len(measured) < 2:
        yield "Fewer than two tools have results, so nothing can be ruled out."
        return
    if len(shortlist) == 1:
        yield f"The shortlist is {shortlist[0]} alone: the data rules out every other tool."
        return
    yield f"The shortlist is {listed(shortlist)}: the data does not settle which of them is strongest."
    if dropped := [name for name in rivals if name not in shortlist]:
        yield f"It rules out {listed(dropped)}."
    if runner_up:
        yield f"The paired results go against {runner_up}, but fall short of what a verdict needs."
    if unmeasured := [name for name in shortlist if name not in measured]:
        yield f"With no results for {listed(unmeasured)}, the bounds cover only the other tools."
