"""A transcript's file, and the limits on its size, which hold in memory too."""

from atif import Agent, FinalMetrics, Step, Trajectory

LONGEST_TEXT = 50_000  # characters of one message, argument or result
LARGEST_MB = 4
_SCHEMA = "ATIF-v1.8"
_STEP_OVERHEAD = 16  # its number, and a comma
_HEAD_BYTES = 2000  # all but the steps
_NOTES = (
    "Assay's gateway took this from the tool's model calls, in the order in which they were sent. Those of "
    "subagents and helper models are among them. A result is known only if the tool sent it to its model."
)


def shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    head, tail = most * 2 // 3, most // 3
    return f"{text[:head]}\n[{len(text) - head - tail:,} characters left out]\n{text[len(text) - tail :]}"


class Steps:
    """Past the limit, steps in the middle give way: the start shows the task, and the end how it went."""

    def __init__(self, left_out: int = 0) -> None:
        self._steps: list[Step] = []
        self._sizes: dict[int, int] = {}  # by the step's identity
        self._total = 0
        self._left_out = left_out
        self._gap: int | None = None

    def add(self, step: Step) -> None:
        self._steps.append(step)
        self._sizes[id(step)] = 0
        self.changed(step)

    def changed(self, step: Step) -> None:
        if id(step) not in self._sizes:
            return
        size = len(step.model_dump_json(exclude_none=True).encode()) + _STEP_OVERHEAD
        self._total += size - self._sizes[id(step)]
        self._sizes[id(step)] = size
        while self._total > (LARGEST_MB << 20) - _HEAD_BYTES:
            middle = min(self._middle() if self._gap is None else self._gap, len(self._steps) - 1)
            self._total -= self._sizes.pop(id(self._steps.pop(middle)))
            self._gap, self._left_out = middle, self._left_out + 1

    def to_json(self, agent: Agent) -> str | None:
        steps = list(self._steps)
        if self._gap is not None:
            notice = f"[Steps are left out here, to keep the transcript within {LARGEST_MB} MB.]"
            steps.insert(self._gap, Step(step_id=1, source="system", message=notice))
        if not steps:
            return None
        trajectory = Trajectory(
            schema_version=_SCHEMA,
            agent=agent,
            steps=[step.model_copy(update={"step_id": number}) for number, step in enumerate(steps, 1)],
            notes=_NOTES,
            final_metrics=None if self._left_out else _totals(steps),
            extra={"steps_left_out": self._left_out} if self._left_out else None,
        )
        return trajectory.model_dump_json(exclude_none=True) + "\n"

    def _middle(self) -> int:
        size = 0
        for position, step in enumerate(self._steps):
            size += self._sizes[id(step)]
            if size > (LARGEST_MB << 20) // 2:
                return position
        return len(self._steps)


def continued(earlier: bytes, later: str | bytes | None, attempt: int) -> str | bytes | None:
    """One transcript for all the attempts of a trial."""
    if later is None:
        return earlier
    try:
        first = Trajectory.model_validate_json(earlier)
    except ValueError:  # a kill tore it
        return later
    second = Trajectory.model_validate_json(later)
    steps = Steps(sum((each.extra or {}).get("steps_left_out", 0) for each in (first, second)))
    for step in (
        *first.steps,
        Step(step_id=1, source="system", message=f"[attempt {attempt}]"),
        *second.steps,
    ):
        steps.add(step)
    return steps.to_json(second.agent)


def _totals(steps: list[Step]) -> FinalMetrics:
    metrics = [step.metrics for step in steps if step.metrics]
    costs = [each.cost_usd for each in metrics]
    return FinalMetrics(
        total_prompt_tokens=sum(each.prompt_tokens or 0 for each in metrics),
        total_completion_tokens=sum(each.completion_tokens or 0 for each in metrics),
        total_cached_tokens=sum(each.cached_tokens or 0 for each in metrics),
        total_cost_usd=None if None in costs else round(sum(filter(None, costs)), 10),
        total_steps=len(steps),
    )
