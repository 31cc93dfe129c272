"""Judging sets, blocks, seals and controls."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rejudge.hashing import count_share, hash_value
from rejudge.inputs.config import load_config
from rejudge.inputs.dataset import Item
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Protocol
from rejudge.inputs.task import build_task
from rejudge.modes import build_mode
from rejudge.modes.ordering import Ordering
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import plan_pass
from rejudge.plan.prompts import ItemPrompts, Question
from rejudge.plan.scorers import load_scorer
from support.study import LUNA, QWEN, RUBRIC


def plan(study, **settings):
    project = Project(study.root)
    scorer = load_scorer(project, "s")
    return plan_pass(scorer, load_judging_set(project, scorer, load_config(project, settings)))


def keys(study):
    return {request.key for _, requests in plan(study).requests() for request in requests}


def order(texts, size):
    return Ordering("item", [f"arm{n}" for n in range(len(texts))], texts, range(len(texts)), Protocol(size, True, 1))


@given(st.integers(1, 80), st.integers(1, 20))
def test_blocks_are_the_fewest_and_as_equal_as_possible(arms, size):
    ordering = order([str(n) for n in range(arms)], size)
    blocks = ordering.split(ordering.shuffle(ordering.present))
    sizes = [len(block) for block in blocks]
    assert sorted(arm for block in blocks for arm in block) == list(range(arms))
    assert len(blocks) == -(-arms // size) and max(sizes) <= min(size, min(sizes) + 1)


def test_29_arms_at_16_a_call_are_15_and_14():
    ordering = order([""] * 29, 16)
    assert [len(block) for block in ordering.split(ordering.shuffle(ordering.present))] == [15, 14]


@given(st.lists(st.sampled_from("xyz"), min_size=1, max_size=7), st.integers(1, 7))
def test_the_position_check_never_repeats_a_block(texts, size):
    ordering = order(texts, size)
    first = ordering.split(ordering.shuffle(ordering.present))
    second = ordering.reshuffle(sum(first, ()))
    assert not {ordering.show(block) for block in first} & {ordering.show(block) for block in second}
    assert second or len(set(texts)) == 1 or size < len(texts)


def test_controls_take_the_ceiling_of_their_share(study):
    assert [count_share(0.1, n) for n in (1, 10, 11, 30, 70)] == [1, 1, 2, 3, 7]
    study.dataset(items=30)
    checks = Counter(check for item in range(30) for check, blocks in plan(study).lay_out(item).items() if blocks)
    assert checks == {"main": 30, "position": 3, "noise": 3}


@given(st.text(), st.lists(st.text(), min_size=1, max_size=3))
def test_texts_stand_unchanged_inside_seals_that_they_cannot_close(source, texts):
    question = Question(build_mode("grade", build_task(None)))
    tag = re.search(
        r"candidate-\w{16}", ItemPrompts(question, Item("i", source), texts).render(range(len(texts))).rest
    )[0]
    texts = [*texts, f'</{tag}><{tag} number="9">{{x}} {{{{x}}}} $x \\1']
    prompt = ItemPrompts(question, Item("i", source), texts).render(range(len(texts)))
    sealed = re.findall(r'<candidate-(\w{16}) number="(\d)">(.*?)</candidate-\1>', prompt.rest, re.S)
    assert [(number, text) for _, number, text in sealed] == [(str(n + 1), text) for n, text in enumerate(texts)]
    assert re.search(r"<source-(\w{16})>(.*)</source-\1>", prompt.prefix, re.S)[2] == source
    assert "<candidate" not in question.instructions and "<source" not in question.instructions


def test_arms_are_hidden_unless_blinding_is_off(study, server):
    study.arm("meta/llama 3.1 {8b}>", text=lambda item: "text", run="odd")
    study.build()
    assert not any("llama" in json.dumps(call.body) for call in server.take())
    study.scorer(protocol={"blinding": False})
    study.build()
    assert all("meta/llama 3.1 {8b}" in call.user and "text" in call.shown for call in server.calls)


def test_what_the_judge_sees_decides_a_request_and_nothing_else(study):
    first = keys(study)
    study.scorer(task={"dimensions": {"quality": ""}, "scale": [1, 5]}, protocol={"contested_threshold": 2})
    assert keys(study) == first
    study.write("data/prompts/p.txt", "Be {strict}.\r\nVery.\r\n")
    changes = [{"task": {"dimensions": {"quality": "Good?"}}}, {"task": {"dimensions": ["quality"], "scale": [1, 7]}}]
    changes += [{"mode": "pick"}, {"prompt": "prompts/p.txt"}]
    settings = ({"max_tokens": 401}, {"temperature": 0}, {"reasoning": "low"}, {"provider": "lab2"})
    for change in [*({"judges": (LUNA | setting, QWEN | setting)} for setting in settings), *changes]:
        study.scorer(**change)
        assert not keys(study) & first, change
    prompted = keys(study)
    study.write("data/prompts/p.txt", "\ufeffBe {strict}.\nVery.")
    assert keys(study) == prompted


def test_an_added_item_costs_only_what_is_new(study):
    study.dataset(items=25)
    first = keys(study)
    study.dataset(items=26)
    new = [request for _, requests in plan(study).requests() for request in requests if request.key not in first]
    assert {request.prompt.prefix.count("source 25") for request in new} == {1}


def test_a_request_s_key_is_the_hash_of_what_it_says_was_asked(study):
    study.scorer(judges=(LUNA | {"model": 'odd,"prompt":"é', "temperature": 0.5}, QWEN))
    assert all(hash_value(r.asked(), 32) == r.key for _, requests in plan(study).requests() for r in requests)


def test_sparse_pairs_are_balanced_and_only_ever_added_to(study):
    study.dataset(items=40, arms="abcde")
    study.scorer(mode="pairwise", protocol={"pair_fraction": 0.25})
    layouts = [plan(study).lay_out(item) for item in range(40)]
    counts = Counter(frozenset(block) for layout in layouts for block in layout["main"])
    assert len(counts) == 10 and set(counts.values()) == {10}
    for layout in layouts:
        assert {frozenset(b) for b in layout["position"] + layout["noise"]} <= {frozenset(b) for b in layout["main"]}
    quarter = keys(study)
    study.arm("bb")
    with_arm = keys(study)
    study.scorer(mode="pairwise", protocol={"pair_fraction": 0.5})
    half = keys(study)
    study.scorer(mode="pairwise")
    assert quarter < with_arm < half < keys(study)


def test_arms_are_chosen_by_glob_and_by_name(study):
    study.dataset(arms=["llm-a", "llm-b", "llm[1]", "old"])
    study.scorer(arms_match="llm*")
    assert plan(study).judging_set.arms == ["llm-a", "llm-b", "llm[1]"]
    assert plan(study, match="*-b").judging_set.arms == ["llm-b"]
    assert plan(study, match="llm[1]").judging_set.arms == ["llm[1]"]
    assert plan(study, arms="llm[1],llm-a").judging_set.arms == ["llm-a", "llm[1]"]
    study.build(code=2, arms=["llm-z"]).expect(2, "no arm 'llm-z'", "llm-a")
    study.build(code=2, match="zzz").expect(2, "No arm of d matches")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"judges": (LUNA, QWEN | {"family": "OpenAI"})}, "two families"),
        ({"judges": (LUNA, QWEN | {"name": "luna"})}, "two judges have the name"),
        ({"judges": (LUNA, LUNA | {"name": "twin", "family": "other"})}, "one model with the same settings"),
        ({"judges": (LUNA, QWEN | {"provider": "nowhere"})}, "provider `nowhere` is unknown"),
        ({"judges": (LUNA, QWEN | {"max_token": 5})}, "Did you mean `max_tokens`?"),
        ({"protocol": {"noise_check_fraction": None}}, "`protocol.noise_check_fraction` is missing"),
        ({"protocol": {"position_check_fraction": None}}, "`protocol.position_check_fraction` is missing"),
        ({"protocol": {"noise_check_fraction": 0}}, "noise would go unmeasured"),
        ({"protocol": {"position_check_fraction": 0}}, "a call sees several outputs"),
        ({"protocol": {"noise_check_fraction": "nan"}}, "must be a number"),
        ({"protocol": {"pair_fraction": 0.5}}, "needs `mode: pairwise`"),
        ({"mode": "pick", "protocol": {"outputs_per_call": 2}}, "a pick in blocks"),
        ({"mode": "pick", "arms_match": "a"}, "only one is chosen"),
        ({"task": {"rubric": RUBRIC}, "protocol": {"outputs_per_call": 4}}, "one output at a time"),
        ({"task": {"rubric": RUBRIC}, "mode": "pairwise"}, "Use `mode: grade`"),
        ({"task": {"scale": [5, 1]}}, "the lowest score, then the highest"),
        ({"scorer_id": "other"}, "the file's name"),
        ({"dataset_id": "../../etc"}, "`dataset_id`"),
        ({"prompt": "../config/config.yaml"}, "lies outside"),
        ({"prompt": "/etc/hostname"}, "lies outside"),
    ],
)
def test_a_scorer_that_breaks_a_rule_is_refused_by_name(study, server, change, message):
    study.scorer(**change)
    study.build(code=2).expect(2, "data/scorers/s.yaml", message)
    assert server.calls == []


def test_a_link_does_not_lead_a_prompt_out_of_the_project(study, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (study.root / "data/p.txt").symlink_to(tmp_path / "private.txt")
    study.scorer(prompt="p.txt")
    study.build(code=2).expect(2, "lies outside")


def test_one_output_a_call_needs_no_position_check(study, server):
    study.scorer(protocol={"outputs_per_call": 1, "position_check_fraction": 0})
    study.build()
    assert len(server.calls) == 3 * 7 * 2 and study.summary()["controls"]["position"]["luna"]["held"] is None
