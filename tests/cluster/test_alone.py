"""A doubtful result is repeated with the machine to itself, on threads and on a cluster alike."""

import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from assay.progress import Progress
from assay.workers import Placement, open_backend, together_then_alone


@pytest.mark.parametrize("where", ["threads", "cluster"])
def test_doubted_jobs_run_again_one_at_a_time(request, cache, where):
    def timed_wait(kit, seconds):
        start = time.monotonic()
        time.sleep(seconds)
        return SimpleNamespace(asked=seconds, start=start, end=time.monotonic())

    scheduler = request.getfixturevalue("cluster").address if where == "cluster" else None
    placement = Placement("bwrap", jobs=2, scheduler=scheduler)
    with open_backend(placement, cache, Progress()) as machines, machines.executor(nullcontext) as team:
        results = list(
            together_then_alone(
                team,
                timed_wait,
                [0.1, 0.3, 0.3, 0.3],
                lambda span: span.asked > 0.2,
                Progress(),
                ("", ""),
                lambda span: ("", ""),
            )
        )
    assert [(span.asked, doubted and doubted.asked) for span, doubted in results] == [
        (0.1, None),
        *[(0.3, 0.3)] * 3,
    ]
    assert len({doubted.start for _, doubted in results[1:]}) == 3
    last_crowded = max(doubted.end for _, doubted in results[1:])
    moments = [last_crowded, *(moment for span, _ in results[1:] for moment in (span.start, span.end))]
    assert moments == sorted(moments)
