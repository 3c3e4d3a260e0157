import pytest

from assay.config import ConfigFile, MiningConfig
from assay.errors import InputError

TEXT = '# café\n[limits]\nmemory_mb = 512\n\n[environment]\npython = "3.10"\npackages = ["six"]\n'


def read(content):
    return ConfigFile.parse(content.encode() if isinstance(content, str) else content, "assay.toml").validate(
        MiningConfig
    )


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("512", '"512"'),
        TEXT.replace('["six"]', '"six"'),
        TEXT + '[tools.mine]\ncommand = "read only by assay run"\n',
    ],
)
def test_as_people_save_it(content):
    assert read(content) == read(TEXT) != read("")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            TEXT.replace("packages", "pakages"),
            r"line 7: `environment.pakages` is unknown.\nDid you mean `packages`",
        ),
        (TEXT.replace("[limits]", "[limit]"), r"line 2: `limit` is unknown.\nDid you mean `limits`"),
        (TEXT + "cpus = 2", "line 8: `environment.cpus` is unknown.\n`cpus` belongs under another table"),
        (TEXT.replace("512", '"lots"'), "line 3: `limits.memory_mb`: Input should be a valid integer"),
        (TEXT.replace("512", "true"), "line 3: `limits.memory_mb`: this needs a number"),
        (TEXT.replace('"3.10"', "3.10"), "line 6: `environment.python`: .* in quotes"),
        (TEXT.replace('"six"', '"six, toml"'), "line 7: .* is not a requirement"),
        (TEXT.replace("= 512", "512"), r"not valid TOML.*line 3"),
        (TEXT.replace("= 512", "=\xa0512"), r"line 3, column 12\), at '\\xa0'"),
        (TEXT.encode("latin-1"), "line 1: this is not UTF-8"),
        (
            '[[override]]\nsince = 2020-01-01\n[[override]]\nsince = "May"\n',
            "line 4: `override.since`: this needs a date",
        ),
        ('[environment.variables]\n"A B" = "1"\n', "not a variable's name"),
    ],
)
def test_a_mistake_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_overrides_apply_by_date_and_folder():
    config = read(
        TEXT
        + '[[override]]\nuntil = 2020-12-31\npython = "3.7"\n[[override]]\npath = "./api/"\npackages = []\n'
    )
    old, api = (
        config.for_change("2020-12-31T23:00:00Z", ("apis/a.py",)),
        config.for_change("2021-01-01", ("api/a.py",)),
    )
    assert (old.python, old.packages, api.python, api.packages) == ("3.7", ("six",), "3.10", ())
