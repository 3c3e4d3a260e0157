import json

import pytest

from assay.gateway.transcript.dialects import Part
from assay.gateway.transcript.recorder import Recorder
from assay.reports import report, transcript_steps
from assay.reports.transcript_steps import readable_steps
from tests.reports.runs import changed, everything_in, run_of, saved


def transcript(folder, turns, text):
    recorder, history = Recorder(bytes), [Part("system", text), Part("user", f"Fix it. {text}")]
    for turn in map(str, range(turns)):
        call = Part("call", json.dumps({"command": f"step {turn}", "flags": [text]}), turn, text)
        recorder.replied(recorder.asked(history), [Part("reasoning", text), Part("agent", text), call], None)
        history = [Part("result", text, turn)]
    (folder / "trajectory.json").write_text(recorder.finish("ours", None, None))
    return folder / "trajectory.json"


def test_a_result_follows_its_call(tmp_path):
    rows = json.loads(readable_steps(transcript(tmp_path, 2, "x\x07"), 10_000))
    assert [row[:2] for row in rows[:6]] == [
        ["aside", "1. System"],
        ["user", "2. Prompt"],
        ["aside", "3. Reasoning"],
        ["agent", "3. Model"],
        ["call", "3. Calls x\\x07"],
        ["result", "Result"],
    ]
    assert rows[4][2].startswith("command: step 0\nflags: [")


@pytest.mark.parametrize(("characters", "whole"), [(100_000, True), (3000, False)])
def test_texts_are_shortened_before_steps_are_left_out(tmp_path, characters, whole):
    shown = readable_steps(transcript(tmp_path, 30, "word " * 400), characters)
    assert len(shown) < 1.2 * characters
    assert "Fix it" in shown
    assert "step 29" in shown
    assert ("step 15" in shown, "Steps left out" in shown) == (whole, not whole)


def test_all_of_a_pages_transcripts_share_one_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(transcript_steps, "PAGE_CHARACTERS", 40_000)
    transcript(tmp_path, 30, "word " * 400)
    run = run_of({"alpha": ["PF"] * 5})
    plain = everything_in(report(saved(run, tmp_path), format="html"))
    page = everything_in(
        report(saved(changed(run, trials={"transcript": "trajectory.json"}), tmp_path), format="html")
    )
    assert 5000 < len(page) - len(plain) < 40_000


@pytest.mark.parametrize("content", ["", "{}", "[" * 5000])
def test_a_damaged_transcript_is_named(tmp_path, content):
    (tmp_path / "trajectory.json").write_text(content)
    assert "is not a transcript" in readable_steps(tmp_path / "trajectory.json", 1000)
