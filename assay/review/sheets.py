"""Gathering all that a reviewer reads about a task, from the functions that runs use."""

from collections.abc import Sequence

from assay.cache import Cache
from assay.history.git import decode
from assay.reports.task_sheets import TaskSheet
from assay.suite import Suite
from assay.trials.prompt import prompts_for


def task_sheets(suite: Suite, ids: Sequence[str], cache: Cache) -> list[TaskSheet]:
    tasks = [suite.task(name) for name in ids]
    visible = prompts_for(suite, tasks, "visible", cache)
    hidden = prompts_for(suite, tasks, "hidden", cache)
    sheets = []
    for task in tasks:
        files = suite.files(task)
        sheet = TaskSheet(
            task=task,
            review=suite.review.of(task.id),
            audit=hidden.audits.get(task.id),
            mined_statement=decode(files.statement),
            visible_prompt=visible.texts[task.id],
            hidden_prompt=hidden.texts[task.id],
            usable_visible=task.id not in visible.left_out,
            usable_hidden=task.id not in hidden.left_out,
            tests_patch=decode(files.tests_patch),
            solution_patch=decode(files.solution_patch),
        )
        sheets.append(sheet)
    return sheets
