"""Yields made up for tests."""

import random
from collections import Counter
from collections.abc import Sequence

from assay.records.sandbox import Limits, SandboxInfo
from assay.records.suite import Examined, MineSettings, Selection, Source, Yield
from assay.records.task import Size
from assay.records.verdict import Outcome, Reason

HOSTILE = (
    "</script></td><img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>"
    " | `[link](http://127.0.0.1:9/)` **bold** \x1b]0;owned\x07\x1b[2J\u202e\udcff\n# heading [red]{{ 7*7 }}"
)


def examined(index: int, reason: Reason | None = None, **fields: object) -> Examined:
    known = {
        "commit": f"{index + 1:04x}" * 10,
        "outcome": reason.outcome if reason else Outcome.KEPT,
        "reason": reason,
        "date": "2021-03-04T05:06:07Z",
        "subject": f"Change number {index}",
        "directory": "pkg",
        "size": Size(files=1, lines=12),
    }
    return Examined.model_validate(known).model_copy(update=fields)


def yield_of(
    commits: Sequence[Examined], name: str = "widgets", warnings: tuple[str, ...] = (), projects=()
) -> Yield:
    def reasons(outcome: Outcome) -> dict[Reason, int]:
        return dict(Counter(each.reason for each in commits if each.reason and each.outcome is outcome))

    return Yield(
        source=Source(name="", location="/home/someone/widgets", rev="main", revision="ab" * 20).model_copy(
            update={"name": name}
        ),
        settings=MineSettings(
            selection=Selection(walk="commits"),
            regression="touched",
            limits=Limits(seconds=300, memory_mb=4096, cpus=2, processes=512, disk_mb=2048, output_mb=16),
            sandbox=SandboxInfo(kind="bwrap", ceilings="rlimits"),
            overrides="",
        ),
        examined=len(commits),
        candidates=sum(each.outcome is not Outcome.SKIPPED for each in commits),
        kept=sum(each.outcome is Outcome.KEPT for each in commits),
        skipped=reasons(Outcome.SKIPPED),
        rejected=reasons(Outcome.REJECTED),
        environment_failures=reasons(Outcome.ENVIRONMENT_FAILURE),
        commits=tuple(commits),
        projects=projects,
    ).model_copy(update={"warnings": warnings})


def varied_yield(size: int) -> Yield:
    chance = random.Random(1)
    weights = {
        None: 14,
        Reason.NO_TEST_CHANGES: 70,
        Reason.NO_SOURCE_CHANGES: 6,
        Reason.ALREADY_GREEN: 4,
        Reason.STILL_RED: 1,
        Reason.TIMED_OUT: 0.3,
        Reason.BUILD_FAILED: 0.7,
        Reason.MISSING_DEPENDENCY: 0.4,
    }
    return yield_of(
        [
            examined(
                index,
                reason,
                date=f"{chance.randint(2016, 2024)}-{chance.randint(1, 12):02}-15T00:00:00Z",
                detail=f"lib{chance.choice('aab')} failed to build",
                directory=chance.choice(["pkg", "pkg", "pkg/cli", "pkg/output", ""]),
                size=Size(files=1, lines=int(chance.lognormvariate(3, 1.4))),
            )
            for index, reason in enumerate(chance.choices(list(weights), list(weights.values()), k=size))
        ]
    )


def hostile_yield() -> Yield:
    fields = {"subject": HOSTILE, "detail": HOSTILE, "directory": HOSTILE}
    commits = [examined(0, **fields), examined(1, Reason.BUILD_FAILED, **fields)]
    return yield_of(commits, name=HOSTILE, warnings=(HOSTILE,))
