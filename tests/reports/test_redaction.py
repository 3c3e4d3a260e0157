import json
from dataclasses import replace

import pytest

from assay.analysis.redaction import redact_runs
from assay.records.run import Judgement, Suspicion, Trial, TrialOutcome
from assay.records.sandbox import SandboxInfo
from assay.records.suite import Selection, Source
from assay.records.verdict import Reason
from assay.reports import FORMATS, report
from tests.reports.runs import changed, drawn, everything_in, marked, run_of, saved_with_evidence
from tests.reports.yields import examined, yield_of

SECRET = "hushhush"
SANDBOX = SandboxInfo(kind="docker", ceilings="cgroups", image=f"{SECRET}/base@sha256:00")


@pytest.fixture
def run(tmp_path):
    plain = run_of(
        drawn({f"{SECRET}-bot": 0.9, "aider": 0.1}, tasks=12), left_out={SECRET: SECRET}, sandbox=SANDBOX
    )
    suite = plain.manifest.suite.model_copy(
        update={"name": SECRET, "other_sizes": {7: 2}, "other_directories": {f"{SECRET}/web": 2}}
    )
    plain = replace(
        plain,
        manifest=plain.manifest.model_copy(
            update={
                "suite": suite,
                "started": SECRET,
                "assay_version": SECRET,
                "flaky": {SECRET: (SECRET,)},
                "price_table": f"genai-prices 0.4.0 with overrides {SECRET}",
            }
        ),
    )
    path = f"/srv/{SECRET}"
    secret = changed(
        plain,
        tasks={"subject": SECRET, "directory": SECRET, "flags": (SECRET,), "instruction_files": (SECRET,)},
        tools={
            "command": SECRET,
            "endpoint_host": f"{SECRET}.example.com",
            "seat_usd": 19,
            "instruction_files": (SECRET,),
            "model": f"ft:gpt-4o:{SECRET}:x",
            "version": f"1.0-{SECRET}",
            "content_hash": SECRET,
        },
        trials={
            "detail": SECRET,
            "cost_estimated": True,
            "planted_test": "failed",
            "models": (
                path,
                "gpt-4o",
                f"{SECRET}/gpt-4o",
                f"gpt-4o-{SECRET}",
                f"arn:aws:bedrock:eu:{SECRET}:profile/x1",
            ),
            "tool_hash": SECRET,
            "edit_format": SECRET,
            "flaky": (SECRET,),
            "dropped": (SECRET,),
            "cut_replies": 1,
            "checks": ("suspicions",),
            "lost_usd": 0.125,
            "judgement": Judgement(model=path, score=3, rationale=SECRET),
        },
    )
    suspicion = Suspicion(kind="literal", evidence=SECRET, path=SECRET, line=31337)
    secret = marked(
        marked(secret, f"{SECRET}-bot", 5, suspicions=(suspicion,)),
        "aider",
        1,
        outcome=TrialOutcome.SPECIAL_CASED,
        solved=False,
    )
    return saved_with_evidence(secret, tmp_path / SECRET, SECRET)


@pytest.fixture
def suite(tmp_path):
    fields = dict.fromkeys(["commit", "subject", "detail", "task", "directory"], SECRET)
    found = yield_of([examined(0, **fields), examined(1, Reason.BUILD_FAILED, **fields)], warnings=(SECRET,))
    selection = Selection(path=SECRET, commits=(SECRET,))
    settings = found.settings.model_copy(update={"selection": selection, "sandbox": SANDBOX})
    source = Source(name=SECRET, location=SECRET, rev=SECRET, revision=SECRET)
    found.model_copy(update={"source": source, "settings": settings}).save(tmp_path / "yield.json")
    return tmp_path


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("kind", "identifier"), [("run", "00000000000b"), ("suite", "2021-03-04")])
def test_nothing_of_the_repository_survives(request, kind, identifier, format):
    folder = request.getfixturevalue(kind)
    assert SECRET in report(folder, format=format)
    redacted = everything_in(report(folder, format=format, redact=True))
    assert SECRET not in redacted
    assert identifier not in redacted


def test_the_search_sees_inside_packed_evidence(run):
    assert f"test_log {SECRET}" in everything_in(report(run, format="html"))


def test_redaction_changes_no_figure(run):
    def figures(redact):
        found = json.loads(report(run, format="json", redact=redact, seats=3))
        fields = ("health", "curve", "usage", "footprint", "outcomes", "cost_per_solved_usd")
        tools = [[tool[field] for field in fields] for tool in found["tools"]]
        return (
            tools,
            found["verdict"] | {"sentence": ""},
            found["flaky_tests"],
            found["solve_checks"],
            found["coverage"]["size"],
            [[each["kind"] for each in trial["suspicions"]] for trial in found["flagged_trials"]],
            [bound["behind"] for bound in found["decision"]["bounds"]],
            [bill["usd"] for bill in found["decision"]["bills"]],
            len(found["caveats"]),
            found["guarded_tasks"],
            [pair | {"a": ""} for pair in found["comparisons"]],
            [(part["label"], *part["pass_all"].values()) for part in found["breakdowns"]["date"]],
        )

    assert figures(redact=True) == figures(redact=False)
    assert "gpt-4o" in report(run, redact=True)


@pytest.mark.parametrize(
    ("field", "name", "shown"),
    [
        ("name", "claude-code", "claude-code"),
        ("name", "aider-gpt-4o", "aider-gpt-4o"),
        ("name", "aider-payments", "tool-1"),
        ("model", "gpt-4o-2024-08-06", "gpt-4o-2024-08-06"),
        ("model", "accounts/123456789012/models/gpt-4o", "gpt-4o"),
        ("model", "gpt-4o-123456789012", "model-1"),
        ("model", "payments-rewrite", "model-1"),
        ("endpoint_host", "api.anthropic.com", "api.anthropic.com"),
        ("endpoint_host", "payments.openai.azure.com", "(redacted)"),
        ("version", "codex 0.98.0", "codex 0.98.0"),
        ("version", "payments 2.1", "(redacted)"),
        ("version", "123456789012", "(redacted)"),
    ],
)
def test_only_public_names_are_kept(field, name, shown):
    [redacted] = redact_runs([changed(run_of({"a": "P"}), tools={field: name})])
    assert getattr(redacted.manifest.tools[-1], field) == shown


def test_a_field_that_nobody_has_listed_is_left_out():
    class LaterTrial(Trial):
        notes: str = ""

    run = run_of({"a": "P"})
    later = tuple(LaterTrial(**dict(trial), notes=SECRET) for trial in run.trials)
    [redacted] = redact_runs([replace(run, trials=later)])
    assert {trial.notes for trial in redacted.trials} == {""}
