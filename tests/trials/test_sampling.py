import random
from collections import Counter

import pytest

import assay
from assay.analysis.groups import size_label
from assay.errors import InputError
from assay.records.task import Size
from assay.trials.selection import draw_sample, sample_order, select_tasks
from tests.reports.runs import run_of
from tests.trials.test_growing import STORED


@pytest.fixture(scope="module")
def tasks():
    chance, [model, _] = random.Random(0), assay.load_suite(STORED / "suite").tasks
    return {
        f"{number:012x}": model.model_copy(
            update={
                "id": f"{number:012x}",
                "directory": directory,
                "size": Size(files=1, lines=chance.choice((2, 10, 100))),
                "date": f"{chance.randrange(2020, 2024)}-01-01",
            }
        )
        for number, directory in enumerate("a" * 60 + "b" * 30 + "c" * 20 + "d" * 10)
    }


def test_a_sample_is_spread_more_evenly_than_chance_and_favours_no_task(tasks):
    samples = [sample_order(tasks.values(), seed)[:24] for seed in range(400)]
    by_chance = [random.Random(seed).sample(sorted(tasks), 24) for seed in range(400)]

    def unevenness(drawn, group):
        shares = Counter(map(group, tasks.values()))
        counts = [Counter(group(tasks[name]) for name in sample) for sample in drawn]
        return sum((count[key] - total / 5) ** 2 for count in counts for key, total in shares.items())

    for group, most in (
        (lambda task: task.directory, 0.1),
        (lambda task: size_label(task.size.lines), 0.4),
        (lambda task: task.date, 0.9),
    ):
        assert unevenness(samples, group) < most * unevenness(by_chance, group)
    draws = Counter(name for sample in samples for name in sample)
    assert all(50 < draws[name] < 110 for name in tasks)  # 80 are expected, with a deviation of 8


def test_a_larger_sample_holds_a_smaller_and_counts_only_usable_tasks(tasks):
    unfair = list(tasks)[::3]
    small, large = (draw_sample(tasks, unfair, size, 7, None).keys() - unfair for size in (10, 25))
    assert (len(small), len(large), small < large) == (10, 25, True)
    assert draw_sample(dict(reversed(tasks.items())), unfair, 10, 7, None).keys() - unfair == small
    assert draw_sample(tasks, unfair, 10, 8, None).keys() - unfair != small
    assert draw_sample(tasks, unfair, 1000, 7, None) == tasks


def test_a_run_keeps_its_sample_or_its_newest_tasks_when_the_suite_grows(tasks):
    begun = run_of({"a": "PPP"}, sample_seed=0).manifest
    assert draw_sample(tasks, (), 5, 0, begun).keys() > {task.id for task in begun.tasks}
    suite = assay.load_suite(STORED / "suite")
    older = begun.tasks[0].model_copy(update={"id": suite.tasks[1].id})
    begun = begun.model_copy(update={"tasks": (older,), "limit": 1})
    assert len(select_tasks(suite, (), 1, begun)) == 2


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"seed": 1}, "Add --sample"),
        ({"sample": 0}, "above 0"),
        ({"sample": 1.5}, "whole number"),
        ({"baseline": False}, "both named and left out"),
    ],
)
def test_options_that_make_no_sense_are_named(tmp_path, options, complaint):
    with pytest.raises(InputError) as raised:
        assay.run(STORED / "suite", ["naive"], tmp_path, **options)
    assert complaint in f"{raised.value.cause} {raised.value.remedy}"
