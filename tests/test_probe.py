"""Is it still the same judge?"""

import json
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
from rejudge.buy.drift import LOOKS, Finding, Repeat, measure_drift
from support.server import answer, read_quality, truthful
from support.study import LUNA


def kinder(call):
    return answer(call, [min(read_quality(text) + (call.model == LUNA["model"]), 5) for text in call.shown])


@pytest.fixture
def judged(study, server):
    """Thirty items on two arms are judged, and a third arm waits: 66 calls."""
    study.dataset(items=30, arms="ab")
    (study.root / "data/runs/d-c").rename(study.root / "later")
    study.scorer(protocol={"outputs_per_call": 1, "position_check_fraction": 0})
    study.build()
    study.arm("c")
    server.take()
    return study


def repeats(study):
    return Counter(json.loads(path.read_text())["asked"]["repeat"] for path in study.verdict_files())


def test_fresh_verdicts_from_the_same_address_are_not_probed(judged, server):
    assert "probed" not in judged.build(preview=True).text + judged.build().text and len(server.calls) == 66


def test_old_verdicts_are_probed_once_and_the_probe_enters_no_score(judged, server, monkeypatch, tmp_path):
    (fresh := judged.clone(tmp_path / "fresh")).build()
    server.take()
    monkeypatch.setattr("rejudge.buy.samples._FRESH_FOR", timedelta(days=-1))
    judged.build(arms=["a", "b"])
    judged.build(preview=True).expect(0, "over a week old: 20 of its calls")
    judged.build(code=1, max_cost_usd=0).expect(1, "cost cap")
    assert server.calls == []
    judged.build().expect(0, "no change")
    assert len(server.calls) == 66 + 40 and repeats(judged)[-1] == 40 and judged.results() == fresh.results()


def test_a_changed_judge_at_another_address_is_stopped_until_the_old_one_is_back(judged, server):
    judged.configure(lab={"base_url": server.url.replace("127.0.0.1", "localhost") + "/v1"})
    before, server.judge = repeats(judged)[0], kinder
    judged.build(code=1).expect(1, "`luna` has changed", "another address", "old model", "99 calls for about $0.0")
    assert repeats(judged)[0] == before and len(server.take()) == 20
    server.judge = truthful
    judged.build()
    assert len(server.take()) == 66 + 40
    judged.arm("d")
    judged.build()
    assert len(server.calls) < 66 + 15  # the passed probe stands, but for requests that are new to the sample


@pytest.mark.parametrize("batch", [False, True])
def test_another_model_s_verdicts_are_withheld_unless_it_judges_alike(judged, server, tmp_path, batch):
    server.answering_model = lambda call: call.model + "-2" * (call.model == LUNA["model"])
    alike, server.judge = judged.clone(tmp_path / "alike"), kinder
    judged.build(code=1, batch=batch).expect(1, "another model answered (gpt-6-luna-2)")
    verdicts = [json.loads(path.read_text()) for path in judged.verdict_files()]
    assert all(verdict["asked"]["repeat"] < 0 for verdict in verdicts if verdict["model"] == "gpt-6-luna-2")
    assert judged.stored_cost() == pytest.approx(server.bill)
    server.judge, server.answered = truthful, []
    alike.build(batch=batch)
    assert len(server.answered) == 66 + 20 and alike.summary()["calls"]["unparsed"] == 0


def test_a_pairwise_judge_is_probed_on_the_few_items_that_show_its_noise(study, server):
    study.dataset(items=200, arms="ab")
    (study.root / "data/runs/d-c").rename(study.root / "later")
    study.scorer(mode="pairwise", protocol={"position_check_fraction": 0.005, "noise_check_fraction": 0.05})
    study.build()
    twice = {asked for asked, count in Counter((c.model, c.user) for c in server.take()).items() if count == 2}
    study.arm("c")
    study.configure(lab={"base_url": server.url.replace("127.0.0.1", "localhost") + "/v1"})
    server.judge = lambda call: {"better": {1: 2, 2: 1, "tie": 1}[truthful(call)["better"]]}
    study.build(code=1).expect(1, "`luna` has changed")
    assert len(twice & {(call.model, call.user) for call in server.calls}) == 10


def simulate(rng, noise, shift, outputs=1, twins=8, centre=3.3):
    """A judge on a scale of 1 to 5 whose noise differs from request to request. Returns its finding and calls."""
    truth, spread = rng.normal(centre, 0.8, (LOOKS[-1], outputs, 1)), noise * rng.uniform(0.5, 1.5, (LOOKS[-1], 1, 1))
    old, twin, new = (
        np.clip(np.round(truth + by + spread * rng.normal(size=truth.shape)), 1, 5) for by in (0, 0, shift)
    )
    asked = [Repeat(old[n], twin[n] if n < twins else None, new[n]) for n in range(LOOKS[-1])]
    for look, size in enumerate(LOOKS):
        if (finding := measure_drift(asked[:size], look).finding) is not Finding.UNCLEAR:
            return finding, size


@pytest.mark.parametrize("noise", [0.15, 0.4])
def test_the_probe_rarely_raises_a_false_alarm_and_catches_half_a_point(noise, long):
    rng, trials = np.random.default_rng(1), 10_000 if long else 400
    alarms, caught = (
        np.mean([simulate(rng, noise, shift)[0] is Finding.CHANGED for _ in range(trials)]) for shift in (0, 0.5)
    )
    assert alarms <= 0.01 and caught >= 0.9


def test_a_judge_that_now_prefers_the_other_output_is_caught():
    first, second = np.array([[1.0], [0.0]]), np.array([[0.0], [1.0]])
    asked = [Repeat(first, first if n < 8 else None, second if n % 5 else first) for n in range(20)]
    assert measure_drift(asked, 0).finding is Finding.CHANGED
