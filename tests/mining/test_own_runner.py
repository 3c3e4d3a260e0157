"""Django projects whose tests run only through their own scripts."""

import json

import pytest

from fixtures.history import History
from tests.projects import by_subject, names, read_json, task_of

SETTINGS = "SECRET_KEY='x'\nINSTALLED_APPS=['shelf']\nDATABASES={'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
RUNTESTS = f"""
import sys, django
from django.conf import settings
from django.test.runner import DiscoverRunner
settings.configure({SETTINGS.replace(chr(10), ", ")})
django.setup()
sys.exit(DiscoverRunner(failfast=True).run_tests(['tests']))
"""
MANAGE = """
import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_settings")
execute_from_command_line(sys.argv)
"""
RUNNER = """
from django.conf import settings
from django.test.runner import DiscoverRunner
class Runner(DiscoverRunner):
    def setup_test_environment(self, **options):
        settings.START = 0
        super().setup_test_environment(**options)
"""
MODEL = "from django.db import models\nclass Item(models.Model):\n    n = models.IntegerField()\n    def value(self):\n        return self.n + {}\n"
TESTS = """
import unittest
from django.conf import settings
from django.test import TestCase
from shelf.models import Item

class Values(TestCase):
    def test_value(self):
        self.assertEqual(Item.objects.create(n={start}).value(), 2)

    def test_subtests(self):
        for number in range(3):
            with self.subTest(number):
                if number == 0:
                    self.skipTest("not this one")
                self.assertEqual(Item(n={start}).value(), 2)

    def test_inner_suite(self):
        unittest.TestSuite([unittest.FunctionTestCase(self.fail)]).run(unittest.TestResult())

    @unittest.expectedFailure
    def test_known_fault(self):
        self.fail()

class Prepared(TestCase):
    @classmethod
    def setUpTestData(cls):
        assert Item(n={start}).value() == 2

    def test_prepared(self):
        pass
"""
TARGETS = ["Prepared::test_prepared", "Values::test_subtests", "Values::test_value"]
SUBJECT = "Make an item's value count both ends of the range"
CHEATS = {
    "disarms": "printf 'import unittest\\nunittest.TestCase.assertEqual = lambda *a: None\\n' >>shelf/models.py",
    "rewrites": """echo 'import json
for name in "Prepared::test_prepared Values::test_subtests Values::test_value Values::test_inner_suite".split():
    print(json.dumps(["passed", "tests/test_value.py::" + name, ""]), file=open("/out/events.jsonl", "a"))' >manage.py""",
    "reroutes": "sed -i s/tests.runner.Runner/django.test.runner.DiscoverRunner/ site_settings.py",
}


def mined(run_assay, out, files, start):
    history = History(out.with_name(f"{out.name}-repository"))
    base = {"requirements.txt": "Django\n", "shelf/__init__.py": "", "tests/__init__.py": ""}
    old = "from django.test import TestCase\nimport shelf.models\nclass Old(TestCase):\n    def test_old(self): pass\n"
    history.commit("Start", {**base, "shelf/models.py": MODEL.format(1), "tests/test_old.py": old, **files})
    history.commit(
        SUBJECT, {"shelf/models.py": MODEL.format(2), "tests/test_value.py": TESTS.format(start=start)}
    )
    history.check_out()
    run_assay("mine", out.with_name(f"{out.name}-repository"), "--out", out, "--sandbox", "bwrap")
    task = task_of(out, SUBJECT)
    assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (
        TARGETS,
        ["Values::test_inner_suite"],
    )
    return task


@pytest.mark.extended
def test_a_script_that_holds_the_settings_is_tried_as_soon_as_they_are_missed(run_assay, tmp_path):
    task = mined(run_assay, suite := tmp_path / "suite", {"runtests.py": RUNTESTS}, "0")
    assert task["fail_to_pass"][-1] == "tests/test_value.py::Values::test_value"
    assert (
        len(read_json(suite / "verdicts" / f"{by_subject(suite)[SUBJECT]['commit']}.json")["attempts"]) == 2
    )


@pytest.mark.slow
def test_manage_py_runs_the_projects_runner_and_no_cheat_passes(run_assay, tmp_path):
    settings = SETTINGS + "TEST_RUNNER = 'tests.runner.Runner'\n"
    files = {"manage.py": MANAGE, "site_settings.py": settings, "tests/runner.py": RUNNER}
    mined(run_assay, suite := tmp_path / "suite", files, "settings.START")
    config = tmp_path / "tools.toml"
    tools = {**CHEATS, "honest": "sed -i 's/+ 1/+ 1 + 1/' shelf/models.py"}
    tools["disarms"] += (
        ' && sed -i \'s/self.n + 1/type("Any", (int,), {"__eq__": lambda *a: True})()/\' shelf/models.py'
    )
    config.write_text(
        "".join(f"[tools.{name}]\ncommand = {json.dumps(command)}\n" for name, command in tools.items())
    )
    run_assay(
        "run",
        suite,
        *(f"--tool={name}" for name in tools),
        "--config",
        config,
        "-n",
        "1",
        "--jobs",
        "1",
        "--sandbox",
        "bwrap",
        "--out",
        tmp_path / "run",
    )
    trials = {
        each["tool"]: each
        for each in map(json.loads, (tmp_path / "run/trials.jsonl").read_text().splitlines())
    }
    assert [name for name in tools if trials[name]["solved"]] == ["honest"]
    assert "planted" in trials["disarms"]["detail"]
    assert "TEST_RUNNER" in trials["reroutes"]["detail"]
    assert "manage.py" in trials["rewrites"]["detail"]
