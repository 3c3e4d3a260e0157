"""Awkward runs, through every format: each must give a true report."""

import json
from dataclasses import replace

import pytest

from assay.records.run import Judgement
from assay.reports import report
from tests.reports.runs import changed, marked, run_of, saved


def test_overlapping_intervals_name_no_winner_in_any_format(told):
    run = run_of({"alpha": ["PP"] * 60 + ["FF"] * 40, "beta": ["PP"] * 45 + ["FF"] * 55})
    found = told(run, says=["No winner", "of alpha and beta overlap", "adjusted p < 0.001", "more tasks"])
    assert found["winner"] is None
    assert found["comparisons"][0]["p_adjusted"] < 0.001


def test_json_has_the_documented_shape(told):
    run = run_of({"a": ["PPPPP"] * 10 + ["PFFFF"] * 30, "naive": ["FFFFF"] * 40})
    found = told(run, says=["pass^5", "25.0%", "14.2% to 40.2%", "ground-truth", "null", "baseline"])
    assert (found["format_version"], found["n"], found["tasks"], found["winner"]) == (1, 5, 40, "a")
    tool, pair = found["tools"][0], found["comparisons"][0]
    assert tool["pass_all"] == pytest.approx({"value": 0.25, "low": 0.142, "high": 0.402}, abs=5e-4)
    assert (tool["name"], tool["cost_per_solved_usd"]) == ("a", 0.625)
    assert tool["pass_at_1"]["value"] == pytest.approx(0.4)
    assert (pair["a"], pair["b"], pair["p_value"]) == ("a", "naive", pytest.approx(2 / 1024))


def test_the_front_page_says_what_the_scores_rest_on(told):
    run = run_of({"a": "PF"}, left_out={"feedbeef": "fix_reachable"})
    facts = [
        "1 task went to no tool (a tool could have read the fix)",
        "2 tasks from 16 examined",
        "a break elsewhere goes unseen",
    ]
    told(run, says=[*facts, "Not pinned", "special-case"])
    told(run_of({"a": "PF"}, tests="hidden"), says=["Hidden from the tools"], never=["special-case"])


def test_one_tool(told):
    found = told(run_of({"a": ["PP"] * 30}), says=["only a could be measured", "no baseline"])
    assert (found["winner"], found["comparisons"]) == (None, [])


def test_only_the_controls(told):
    assert told(run_of({"ground-truth": "PP"}), says=["only the controls could be measured"])["tasks"] == 2


def test_one_trial(told):
    found = told(run_of({"a": "P", "b": "F"}), says=["1 trial each", "nothing of how consistent"])
    assert found["winner"] is None
    assert found["tools"][0]["pass_all"] == found["tools"][0]["pass_at_1"]


def test_no_solves(told):
    found = told(run_of({"a": ["FF"] * 10, "b": ["FF"] * 10}), says=["nothing solved", "0% to 27.8%"])
    assert [tool["cost_per_solved_usd"] for tool in found["tools"][:2]] == [None, None]


def test_all_solves(told):
    found = told(run_of({"a": ["PP"] * 10, "b": ["PP"] * 10}), says=["the same pass^2", "72.2% to 100%"])
    assert found["tools"][0]["pass_at_1"] == found["tools"][0]["pass_all"]


def test_one_unknown_price_makes_the_cost_unknown(told):
    run = run_of({"a": ["PP"] * 10})
    run = replace(run, trials=(*run.trials[:-1], run.trials[-1].model_copy(update={"cost_usd": None})))
    found = told(run, says=["price unknown", "1 of 20 unpriced"], never=["$"])
    assert found["tools"][0]["cost_per_solved_usd"] is None


def test_missing_trials_count_against_nobody(told):
    run = run_of({"a": ["PP", "PX", "PP"], "b": ["PP", "FF", "PP"]})
    found = told(run, says=["1 task lost a trial to a fault", "a 6 1 0", "cost 1 of 3 tasks"])
    assert found["tasks"] == 2
    assert [tool["pass_at_1"]["value"] for tool in found["tools"][:2]] == [1, 1]


def test_a_task_that_fails_a_control_is_set_aside(told):
    found = told(
        run_of({"a": "..P", "ground-truth": "FPP", "null": "FPF"}),
        ["2 tasks failed a control"],
        ["unfinished"],
    )
    assert found["tasks"] == 1


def test_a_half_finished_run(told):
    run = run_of({"a": ["PP"] * 10 + ["P."] + [".."] * 9, "b": ["FF"] * 10 + [".."] * 10})
    found = told(run, says=["No winner so far", "unfinished: trials are still to run on 10 of 20 tasks"])
    assert (found["tasks"], found["tools"][0]["pass_all"]["value"]) == (10, 1)


@pytest.mark.parametrize("controls", [{}, {"ground-truth": "..", "null": ".."}])
def test_a_run_that_has_hardly_begun(told, controls):
    found = told(
        run_of({"a": "..", "naive": "..", **controls}), ["unfinished", "no score"], ["could not run"]
    )
    assert (found["tasks"], found["tools"][0]["pass_all"]) == (0, None)


def test_a_baseline_that_could_not_run_leaves_the_scores_and_no_winner(told):
    run = changed(run_of({"a": "P" * 10, "b": "F" * 10, "naive": "X" * 10}), trials={"detail": "HTTP 401"})
    found = told(run, says=["naive, could not run (HTTP 401)"])
    assert (found["winner"], found["tasks"], found["tools"][2]["pass_all"]) == (None, 10, None)


@pytest.mark.parametrize(("mark", "opening"), [("X", "No winner: c"), (".", "No winner so far: c")])
def test_nobody_beats_a_rival_that_was_not_measured(told, mark, opening):
    run = run_of({"a": "P" * 10, "b": "F" * 10, "c": mark * 10})
    assert told(run, says=[opening, "not a score of zero"])["winner"] is None


def test_absent_controls_are_reported(told):
    assert told(run_of({"a": "PF", "null": "XX"}), says=["No control result for null"])["tasks"] == 2


def test_demonstration_tools_and_the_judge_are_labelled(told):
    judgement = Judgement(model="small-1", score=4, rationale="Tidy.")
    run = changed(run_of({"a": "PF"}), tools={"demonstration": True}, trials={"judgement": judgement})
    told(run, says=["Demonstration only", "model-labelled", "judged by small-1", "Tier 2", "Tier 3"])


def test_estimated_costs_are_marked(told):
    run = changed(run_of({"a": "PF"}), trials={"cost_estimated": True})
    told(run, says=["about $0.50", "In 2 trials of a, the provider gave no count"])


def test_tasks_with_no_planted_test_are_counted(told):
    told(run_of({"a": "PF"}), says=["2 of 2 tasks had no planted test"])
    told(changed(run_of({"a": "PF"}), trials={"planted_test": "failed"}), never=["no planted test"])


def test_the_front_page_gives_each_tools_health(told):
    run = run_of({"a": "P" * 38 + "X.", "b": "P" * 40}, flaky={"0" * 12: ("test_clock",)})
    signs = {
        "provider_faults": 9,
        "context_overflows": 9,
        "cut_replies": 9,
        "flaky": ("t",),
        "dropped": ("x",),
    }
    for count, (sign, value) in enumerate(signs.items(), 1):
        run = marked(run, "b", count, **{sign: value})
    says = ["Dropped", "a 40 2 0 0 0 0 0", "b 40 0 1 2 3 4 5", "graded for no tool: 1."]
    found = told(run, says, never=["token limit", "over the model's context"])
    assert list(found["tools"][1]["health"].values()) == [40, 0, 1, 2, 3, 4, 5, 0]


def test_spend_that_was_lost_to_faults_is_shown_and_is_not_the_tools_cost(told):
    found = told(marked(run_of({"a": "PPX"}), "a", 1, cost_usd=2.25, lost_usd=2), ["$2.25 for a"])
    assert found["tools"][0]["cost_per_solved_usd"] == 0.25


def test_common_overflows_and_cut_replies_get_a_warning(told):
    run = marked(run_of({"a": "F" * 10}), "a", 3, context_overflows=1, cut_replies=2)
    told(run, ["In 3 of 10 trials of a, a request was over", "In 3 of 10 trials of a, a reply was cut"])


def test_what_an_older_run_did_not_record_is_unknown(told):
    found = told(changed(run_of({"a": "PX"}), trials={"rules": 1}), ["a 2 1 unknown", "older rules"])
    assert found["tools"][0]["health"]["cut_replies"] is None


def test_a_lead_that_impaired_trials_could_explain_names_no_winner_in_any_format(told):
    run = marked(run_of({"a": "P" * 20, "b": "F" * 20}), "b", 15, cut_replies=1)
    found = told(run, ["No winner: the scores differ on 20 tasks, but 15 missing or impaired trials could"])
    assert (found["winner"], found["verdict"]["ground"]) == (None, "in_doubt")


def test_it_is_unknown_whether_answers_made_elsewhere_saw_the_tests(told, tmp_path):
    run = run_of({"a": "PF"}, tests="hidden", tests_known=False)
    assert told(run, ["Unknown whether they were hidden"], ["Hidden from the tools"])["tests"] is None
    for prompt, tests in ((None, None), ("prompt.md", "hidden")):  # as runs were before that field
        saved(changed(run, trials={"prompt": prompt}), tmp_path)
        (tmp_path / "run.json").write_text(run.manifest.model_dump_json(exclude={"tests_known"}))
        assert json.loads(report(tmp_path, format="json"))["tests"] == tests


def test_an_instruction_file_is_listed_only_where_the_tasks_hold_it(told):
    run = changed(run_of({"a": "PF"}), tools={"instruction_files": ("AGENTS.md", "CLAUDE.md")})
    holding = changed(run, tasks={"instruction_files": ("AGENTS.md", "GEMINI.md")})
    assert "CLAUDE.md" not in json.dumps(told(holding, ["AGENTS.md, in 2 tasks"], ["CLAUDE.md", "GEMINI.md"]))
    told(changed(run, tasks={"identity": ""}), ["Unknown: it looks for AGENTS.md, CLAUDE.md"])


@pytest.mark.parametrize(
    ("asked", "seen", "warned"),
    [
        ("gemini-2.5-flash", "gemini-3-flash", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", True),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", True),
        ("openai/gpt-4o", "gpt-4o-2024-08-06", False),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", False),
    ],
)
def test_another_model_on_the_wire_gets_a_warning(told, asked, seen, warned):
    found = told(changed(run_of({"a": "P"}), tools={"model": asked}, trials={"models": (asked, seen)}))
    assert any(f"a was set to use {asked}" in each and seen in each for each in found["caveats"]) == warned
