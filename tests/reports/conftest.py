import html
import json
import re

import pytest

from assay.reports import report
from tests.reports.runs import saved


@pytest.fixture
def told(tmp_path):
    """The JSON of a run's report, after checking what every other format says and does not say."""

    def check(run, says=(), never=(), **options):
        folder = saved(run, tmp_path)
        found = json.loads(report(folder, format="json", **options), parse_constant=pytest.fail)
        for format in ("text", "markdown", "html"):
            page = report(folder, format=format, **options)
            if format == "text":
                assert max(map(len, page.splitlines())) <= 80
            if format == "html":
                page = html.unescape(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", page))
            page = " ".join(page.replace("\\", "").replace("|", " ").split())
            for phrase in (
                found["verdict"]["sentence"],
                found["decision"]["summary"],
                *found["caveats"],
                *says,
            ):
                assert phrase in page, format
            for phrase in never:
                assert phrase not in page, format
            if found["winner"] is None:
                assert not re.search(r"(?i)\b(wins?|winner|best|leads?)\b", page.replace("No winner", ""))
        return found

    return check
