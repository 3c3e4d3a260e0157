"""The settings of a mine, from files as people save them."""

import pytest

from assay.errors import InputError
from assay.history import open_repository
from assay.mining.request import MineRequest, config_of
from fixtures.history import History

DOCKERFILE = "FROM debian\nRUN echo café\n"


def test_a_dockerfile_is_read_alike_in_any_unicode_form_or_named(cache, tmp_path):
    history = History(tmp_path / "repository")
    tip = history.commit("Start", {"a.py": ""})
    (settings := tmp_path / "assay.toml").write_text('[environment]\ndockerfile = "tests.docker"\n')
    with open_repository(str(history.folder), cache) as repository:

        def saved_as(encoding):
            (tmp_path / "tests.docker").write_text(DOCKERFILE, encoding)
            return config_of(MineRequest(str(history.folder), config=settings), repository, tip)

        assert saved_as("utf-8-sig") == saved_as("utf-16") == saved_as("utf-8")
        with pytest.raises(InputError, match=r"tests\.docker, line 2: this is not UTF-8"):
            saved_as("cp1252")
