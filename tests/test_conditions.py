"""What a validation covers, and the ways in which a judge could seem validated without being so."""

import random
import shutil

import numpy as np
import pytest
from rejudge.gate.agreement import Agreement
from rejudge.gate.conditions import beats_length, count_items_needed, find_floor
from rejudge.gate.gate import examine
from rejudge.gate.length import check_length, pair_within
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import record_rated_texts
from rejudge.plan.scorers import load_scorer
from rejudge.stats.agreement import find_p_of_confusion
from scipy.stats import fisher_exact
from support.server import answer, truthful
from support.study import LUNA, QWEN, ROOT, RUBRIC, Study, quality

GOLD = {"dataset_id": "gold"}
HEADER = ("item_id", "arm", "rater", "dimension", "score")


@pytest.fixture
def strict(study):
    study.configure(unvalidated=False)
    study.labelled(items=30, arms="abc")
    study.scorer(validation=GOLD)
    return study


def gate(study, name="s"):
    return examine(Project(study.root), load_scorer(Project(study.root), name))


def refusal(study):
    return " ".join(gate(study).refusals.get("luna", ()))


def label(study, score, arms="abc"):
    rows = [(item, arm, "r", "quality", score(arm, item)) for item in study.item_ids("gold") for arm in arms]
    study.write("data/datasets/gold/ratings.csv", [HEADER, *rows])


def one_arm(study, scores, source=lambda n: f"source {n}", **task):
    """An output an item, which states the label that it has."""
    shutil.rmtree(study.root / "data/runs/gold-b"), shutil.rmtree(study.root / "data/runs/gold-c")
    items = [{"item_id": str(n), "source": source(n)} for n in range(len(scores))]
    study.write("data/datasets/gold/items.jsonl", items)
    study.arm("a", "gold", lambda item: f"it is {scores[int(item)]:+}")
    label(study, lambda _, item: scores[int(item)], "a")
    study.scorer(validation=GOLD, task={"rubric": RUBRIC | {"levels": dict.fromkeys(set(scores), "a level")} | task})
    study.server.judge = lambda call: answer(call, [int(call.shown[0][-2:])])


def pad(study, words):
    for arm in "abc":
        study.arm(
            arm, "gold", lambda item, arm=arm: f"by {arm} on {item} q={quality(arm, item)}" + " x" * words(arm, item)
        )


def by_length(call):
    return answer(call, [min(1 + text.count(" x") // 10, 5) for text in call.shown])


@pytest.mark.parametrize("mode", ["grade", "pairwise"])
def test_a_judge_of_length_is_refused_even_where_length_goes_with_quality(strict, server, mode):
    strict.labelled(items=36, arms="abc")
    pad(strict, lambda arm, item: 8 * quality(arm, item) + random.Random(item + arm).randint(-8, 8))
    strict.scorer(mode=mode, validation=GOLD | {"min_metric": 0.1})
    server.judge = lambda call: truthful(call) if call.model == "qwen-x" else by_length(call)
    assert strict.calibrate()["luna"]["value"] > 0.5
    assert list(gate(strict).refusals) == ["luna"] and "more than length" in refusal(strict)


def test_length_with_noise_is_refused_and_a_true_judge_passes_whatever_the_lengths():
    seeded, groups, pairs = np.random.RandomState(0), np.arange(100).repeat(4), pair_within([4] * 100)

    def passes(lengths, judged):
        return beats_length(check_length(lengths, judged[:, None], rated[:, None], groups, pairs))

    fooled = []
    for _ in range(20):
        rated = seeded.randint(1, 6, 400).astype(float)
        lengths = np.maximum(40 * rated + seeded.normal(0, 35, 400), 5).round()
        fooled.append(passes(lengths, (lengths + seeded.normal(0, 25, 400)) // 45))
        assert passes(lengths, (rated + seeded.normal(0, 0.8, 400)).round())
    assert sum(fooled) <= 2
    rated = np.tile([1.0, 2, 3, 4], 100)  # the longer is better by far, and the shorter only by a hair
    assert passes(np.tile([101.0, 100, 501, 500], 100), rated)


def test_labels_that_cannot_tell_length_from_quality_are_reported(strict):
    pad(strict, lambda arm, item: 10 * quality(arm, item))
    strict.calibrate()
    strict.build().expect(0, "cannot tell a judge of quality from a judge of length", "shorter output is the better")


def test_the_default_floor(strict):
    scorer = load_scorer(Project(strict.root), "s")
    floors = [
        find_floor(scorer, Agreement("top1", 40, chance=0.2, ceiling=ceiling, ceiling_items=items))
        for ceiling, items in ((0.8, 40), (None, 0), (0.25, 2), (0.1, 40))
    ]
    assert floors == [0.5, 0.4, 0.4, 0.4]


def test_changed_labels_close_the_gate_and_calibrating_again_is_free(strict, server):
    strict.calibrate()
    server.take()
    label(strict, lambda arm, item: 6 - quality(arm, item))
    strict.build(code=3).expect(3, "labels or texts of `gold` have changed", "rejudge calibrate --scorer s --write")
    assert strict.calibrate()["luna"]["value"] < -0.8 and "below the floor" in refusal(strict)
    label(strict, quality)
    strict.calibrate()
    assert gate(strict).attempts == {"luna": 1, "qwen": 1} and not refusal(strict) and server.calls == []
    strict.rejudge("validate").expect(0, "6 validation runs")


def test_a_label_stays_with_the_text_that_it_was_given_for(strict, server):
    first = strict.calibrate()
    record_rated_texts(Project(strict.root), "gold")
    server.take()
    strict.arm("a", "gold", lambda item: "nobody rated this q=5", run="next", supersedes=["gold-a"])
    assert not refusal(strict) and strict.calibrate() == first
    strict.edit("data/runs/gold-b/outputs.jsonl", "by b on i003", "nobody rated this")
    assert "have changed" in refusal(strict)
    strict.calibrate()
    assert not refusal(strict) and len(server.calls) == 2 and all("nobody" not in c.user for c in server.take())
    label(strict, lambda arm, item: 5 if arm == "a" else quality(arm, item))
    assert "do not say which were rated" in refusal(strict)
    strict.rejudge("calibrate", "--rated", "last", code=2).expect(2, "there is no run last")
    record_rated_texts(Project(strict.root), "gold", ["next"])
    assert strict.calibrate()["luna"]["value"] > 0.8 and all("nobody" in call.user for call in server.calls)


def test_labels_that_could_be_for_either_of_two_runs_are_refused_before_buying(strict, server):
    strict.arm("a", "gold", lambda item: "new", run="next", supersedes=["gold-a"])
    strict.build("validation_runs", code=2).expect(2, "gold-a, next of the arm 'a'", "--rated RUN_ID")
    assert server.calls == []


def test_attempts_count_wordings_and_replaced_models_on_the_same_labels(strict):
    strict.calibrate()
    strict.scorer(validation=GOLD, task={"dimensions": {"quality": "Is it good?"}})
    label(strict, lambda arm, item: quality(arm, item) + (item == "i000"))
    strict.calibrate()
    assert gate(strict).attempts == {"luna": 2, "qwen": 2}
    strict.scorer(validation=GOLD, judges=(LUNA | {"model": "gpt-6-sol"}, QWEN))
    strict.calibrate()
    assert gate(strict).attempts["luna"] == 3
    strict.labelled(items=30, arms="ab", name="fresh")
    strict.scorer(validation={"dataset_id": "fresh"})
    strict.calibrate()
    assert gate(strict).attempts == {"luna": 1, "qwen": 1}


@pytest.mark.parametrize("scores", [[1] * 28 + [0] * 2, [-2, -1] * 14 + [0] * 2])
def test_a_judge_that_matches_every_label_is_not_constant(strict, scores):
    one_arm(strict, scores)
    assert strict.calibrate()["luna"]["value"] == 1 and gate(strict).status == "validated"


@pytest.mark.parametrize(
    ("scores", "source"), [([1] * 29 + [0], lambda n: f"source {n}"), ([0, 1] * 15, lambda n: f"source {n % 2}")]
)
def test_one_rare_label_or_copies_of_two_items_prove_nothing(strict, scores, source):
    one_arm(strict, scores, source)
    assert strict.calibrate()["luna"]["value"] == 1 and "does not beat chance" in refusal(strict)
    assert "more items of `gold`" in refusal(strict)


def test_labels_that_are_all_alike_measure_nothing(strict):
    one_arm(strict, [1] * 30, levels={0: "no", 1: "yes"})
    assert strict.calibrate()["luna"]["value"] is None and "not measured" in refusal(strict)


def test_the_exact_test_is_fisher_s():
    for table in np.random.RandomState(0).randint(1, 40, (20, 2, 2)):
        expected = fisher_exact(table, alternative="greater").pvalue
        assert find_p_of_confusion(np.pad(table, (0, 1))) == pytest.approx(expected)


def test_more_labels_are_asked_for_only_where_they_could_help():
    close = Agreement("kendall_tau", 40, 0.3, (-0.1, 0.7), 0, p_chance=0.07)
    assert count_items_needed(close, 1) == 106 < count_items_needed(close, 5)
    assert count_items_needed(Agreement("kendall_tau", 40, 0, (-0.4, 0.4), 0, p_chance=0.5), 1) is None


def test_labels_by_construction_count_only_where_they_are_accepted(strict):
    strict.labelled(items=30, arms="abc", by="construction")
    strict.calibrate()
    assert "validation.accept: construction" in refusal(strict)
    strict.edit("data/scorers/s.yaml", "validation:\n", "validation:\n  accept: construction\n")
    strict.build().expect(0, "are by construction")


def test_the_gate_reads_verdicts_only_to_complete_a_run_of_format_1_and_only_once(tmp_path):
    study = Study(shutil.copytree(ROOT / "tests/format-1", tmp_path / "old"))
    assert gate(study, "grade").runs["luna"].agreement.p_chance < 1e-5
    shutil.rmtree(study.root / "data/judge-verdicts")
    assert gate(study, "grade").status == "validated"
    shutil.rmtree(study.root / ".rejudge")
    assert "rejudge calibrate" in gate(study, "grade").refusals["luna"][0]
