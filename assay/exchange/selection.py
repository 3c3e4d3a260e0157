"""The tasks that an export holds."""

from collections.abc import Sequence

from assay.cache import Cache
from assay.errors import InputError
from assay.progress import Progress
from assay.records.benchmark import REFERENCE_FAILS, Visibility
from assay.records.comparison import WITHHOLDING
from assay.suite import Suite
from assay.trials.plan import check_some_remain
from assay.trials.prompt import prompts_for


def exported_prompts(
    suite: Suite, ids: Sequence[str], tests: Visibility, cache: Cache, progress: Progress
) -> dict[str, str]:
    """By task id, as a run gives them. Each task that is left out is named."""
    tasks = list(map(suite.task, ids))
    prompts = prompts_for(suite, tasks, tests, cache)
    check_some_remain(ids, prompts.left_out)
    left_out = {name: WITHHOLDING[reason] for name, reason in prompts.left_out.items()}
    left_out |= {task.id: "its own solution does not pass" for task in tasks if REFERENCE_FAILS in task.flags}
    served = {
        task.id: f"its tests need {' and '.join(kinds)}, and an export cannot carry a service"
        for task in tasks
        if (kinds := [service.request.kind for service in suite.lock(task).services])
    }
    if served and prompts.texts.keys() <= served.keys():
        raise InputError(
            f"Every task is left out. {min(served)}: {served[min(served)]}.",
            "Mine with `services = []` under `[environment]` for the tasks that can do without.",
        )
    left_out |= served
    for name, reason in left_out.items():
        progress.note(f"{name} is left out: {reason}")
    return {name: text for name, text in prompts.texts.items() if name not in left_out}
