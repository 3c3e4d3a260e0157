"""Aider's Polyglot benchmark: Exercism's harder exercises, in six languages."""

from assay.exchange.polyglot.building import with_builds
from assay.exchange.polyglot.exercises import read_exercise
from assay.exchange.polyglot.source import exercise_folders
from assay.exchange.problems import Collection, Order
from assay.records.benchmark import Benchmark, RunProtocol

BENCHMARK = Benchmark(name="Aider Polyglot", size=225, protocol=RunProtocol(n=1, tests="hidden", attempts=2))
PUBLISHED = "2024-12-21"
SECONDS = 180


def read_polyglot(order: Order) -> Collection:
    folders = exercise_folders(order.source, order.cache)
    wanted = [folders[at] for at in order.wanted([folder.language for folder in folders])]
    return Collection(
        BENCHMARK, PUBLISHED, SECONDS, with_builds(map(read_exercise, wanted), order, PUBLISHED)
    )
