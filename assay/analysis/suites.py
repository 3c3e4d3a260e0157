"""The results on each suite, where a report covers several."""

from collections import defaultdict
from collections.abc import Sequence

from assay.analysis.pooling import PooledRuns, pool
from assay.records.comparison import Comparison, SuiteResults
from assay.suite.parts import by_suite
from assay.suite.runs import Run


def suite_pools(runs: Sequence[Run]) -> dict[str, PooledRuns]:
    """By name. Empty if there is only one."""
    parts = defaultdict(list)
    for part in (part for run in runs for part in by_suite(run)):
        parts[part.manifest.suite.name].append(part)
    return {name: pool(each) for name, each in parts.items()} if len(parts) > 1 else {}


def suite_results(name: str, alone: Comparison, whole: Comparison) -> SuiteResults:
    """No winner is named for one suite of many, as each would be another chance of a false one."""
    is_pooled = any(run.suite.name == name for run in whole.runs)
    return SuiteResults(
        name=name,
        pooled=is_pooled,
        n=alone.n,
        tasks=alone.tasks,
        tools=alone.tools,
        caveats=() if is_pooled else tuple(each for each in alone.caveats if each not in whole.caveats),
        public=alone.public,
    )
