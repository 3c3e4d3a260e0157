"""Django's tests need a settings module, which its own runner would have chosen."""

import re

from assay.ecosystems.python.requirements import name_of
from assay.ecosystems.python.wishes import Wishes
from assay.history import Snapshot

SETTINGS = "DJANGO_SETTINGS_MODULE"
PYTEST_FILES = ("pytest.ini", "pyproject.toml", "conftest.py", "tests/conftest.py")
NAMED = re.compile(rf"""{SETTINGS}\W{{1,8}}([\w.]+)|--settings[= ]([\w.]+)""")
NAMING_FILES = ("tox.ini", "setup.cfg", "runtests.py", "manage.py", "Makefile")
USUAL = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")


def variables(project: Snapshot, wishes: Wishes) -> dict[str, str]:
    uses_django = "django" in map(name_of, (*wishes.runtime, *wishes.testing, *wishes.optional))
    if not uses_django or any(
        re.search(rf"{SETTINGS}|settings\.configure", project.text(p)) for p in PYTEST_FILES
    ):
        return {}
    named = (found[1] or found[2] for path in NAMING_FILES if (found := NAMED.search(project.text(path))))
    usual = (path.removesuffix(".py").replace("/", ".") for path in USUAL if path in project.files)
    module = next(named, None) or next(usual, None)
    return {SETTINGS: module} if module else {}
