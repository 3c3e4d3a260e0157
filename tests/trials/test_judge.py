"""The judge's calls go through the gateway like a tool's."""

from assay.cancellation import Cancellation
from assay.gateway.endpoint import Endpoint
from assay.gateway.meter import RunBudget
from assay.gateway.prices import Prices
from assay.gateway.provider import Backoffs
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.trials.judge import Judge


def test_the_judge_waits_for_a_back_off_that_a_trial_began(tmp_path):
    backoffs, left_when_called = Backoffs(), []

    def script(question):
        left_when_called.append(backoffs.seconds_left(model.url))
        return Say('{"score": 4}')

    with scripted_model(script) as model:
        judge = Judge(Endpoint(model.url, "m"), None, Prices(), RunBudget(), backoffs, Cancellation())
        backoffs.hold(model.url, 2)
        opinion = judge.assess("Fix it.", b"real", b"proposed", tmp_path / "calls.jsonl")
    assert (opinion.score, left_when_called) == (4, [0])
