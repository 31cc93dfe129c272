"""Shown fields, checklists, tries, reasons and the protocols that save or add calls, as far as they are planned."""

import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rejudge.errors import InputError, SchemaViolationError
from rejudge.inputs.config import load_config
from rejudge.inputs.dataset import Item
from rejudge.inputs.labels import Labels
from rejudge.inputs.project import Project
from rejudge.inputs.runs import find_latest, load_runs
from rejudge.inputs.task import build_task
from rejudge.modes import MODES, build_mode
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import plan_pass
from rejudge.plan.prompts import ItemPrompts, Question
from rejudge.plan.scorers import load_scorer
from sklearn.metrics import cohen_kappa_score
from support.criteria import reply_with
from support.study import CLAUDE, LUNA, QWEN, RUBRIC, Study


@pytest.fixture
def files(tmp_path):
    return Study(tmp_path)


def write(files, mode, outputs, items=None, task=(), **more):
    """`outputs` has each arm's rows, for one item or, with `items`, for each of several."""
    items = items or [{}]
    files.write("data/datasets/d/items.jsonl", [{"item_id": n, "source": f"s{n}"} | i for n, i in enumerate(items)])
    for arm, rows in outputs.items():
        files.write(f"data/runs/{arm}/run.yaml", {"dataset_id": "d", "arm": arm})
        lines = [{"item_id": n} | row for n in range(len(items)) for row in rows]
        files.write(f"data/runs/{arm}/outputs.jsonl", lines)
    asked = {"criteria": ["It is good."]} if mode == "checklist" else {"dimensions": ["quality"]}
    files.scorer(mode=mode, task=asked | dict(task), **more)
    return plan(files)


def plan(files, runs=None):
    project = Project(files.root)
    scorer = load_scorer(project, "s")
    return plan_pass(scorer, load_judging_set(project, scorer, load_config(project), runs=runs))


def blocks(planned, check="main"):
    return [b for item in range(len(planned.judging_set.items)) for b in planned.blocks(item) if b.check == check]


def prompts(planned):
    return {r.key: r.prompt.prefix + r.prompt.rest for block in blocks(planned) for r in block.requests}


def tries(arm, count):
    return [{"sample": n, "output": f"{arm}{n}"} for n in range(count)]


@pytest.mark.parametrize("mode", MODES)
def test_a_field_is_the_output_s_own_or_else_the_item_s(files, mode):
    outputs = {"a": [{"output": "A", "Contexts": [{"text": 'say "x"\ny'}, "z"]}], "b": [{"output": "B"}]}
    item = {"contexts": "of the item", "references": ["gold"], "secret": "hidden"}
    planned = write(files, mode, outputs, [item], {"shows": {"references": "GOLD", "contexts": "PASSAGES"}})
    passages = {"A": '[1] text: say "x"\ny\n\n[2] z', "B": "of the item"}
    for text in prompts(planned).values():
        shown = dict(re.findall(r'<candidate-\w+ number="(\d)">(.)<', text))
        sealed = re.findall(r'PASSAGES.*?:\n<field-(\w{16})(?: number="(\d)")?>(.*?)</field-\1>', text, re.S)
        assert {shown[number or "1"]: body for _, number, body in sealed} == {o: passages[o] for o in shown.values()}
        assert text.count(">gold<") == 1 and "hidden" not in text
    shared, own = planned.judging_set.list_parts(0, [0, 1])
    assert [part.text for part in shared] == ["s0", "gold"]
    assert [[part.text for part in parts] for parts in own] == [[passages[o], o] for o in "AB"]


@pytest.mark.parametrize("mode", MODES)
def test_only_the_shown_text_decides_a_request_and_not_the_file_that_holds_it(files, mode):
    def ask(item, output, task):
        planned = write(files, mode, {arm: [{"output": arm} | output] for arm in "ab"}, [item], task)
        return prompts(planned).keys(), planned.judging_set.describe(planned.scorer)

    shows = {"shows": ["contexts"]}
    assert ask({}, {}, {}) == ask({"contexts": "p", "x": 1}, {"y": 2}, {})
    assert ask({"contexts": ["p", "q"]}, {}, shows) == ask({}, {"contexts": '["p", "q"]'}, shows)
    one, other = ask({"contexts": "[1] p [2]"}, {}, shows), ask({"contexts": "[1] q [2]"}, {}, shows)
    assert not one[0] & other[0] and one[1] != other[1]


def test_a_field_that_a_row_lacks_is_refused_by_row(files):
    outputs = {"a": [{"output": "A", "contexts": []}], "b": [{"output": "B", "context": "p"}]}
    with pytest.raises(InputError, match=r"b/outputs.jsonl, line 1: `shows` names `contexts`.*They have: context\."):
        write(files, "grade", outputs, task={"shows": ["contexts"]})


def test_equal_outputs_tie_without_a_call_only_if_their_shown_fields_are_equal(files):
    outputs = {arm: [{"output": "same", "contexts": passage}] for arm, passage in zip("abc", "ppq", strict=True)}
    found = blocks(write(files, "pairwise", outputs, task={"shows": ["contexts"]}))
    assert [sorted(block.arms) for block in found if block.known] == [[0, 1]] and len(found) == 3


@given(st.lists(st.text(), min_size=2, max_size=2), st.text())
def test_no_field_or_output_can_close_a_tag(passages, output):
    question = Question(build_mode("grade", build_task({"shows": ["contexts"]})))

    def render(passages, output):
        shown = [(passage,) for passage in passages]
        prompt = ItemPrompts(question, Item("i", "s"), [output, "other"], shown).render([0, 1])
        return prompt.prefix + prompt.rest

    forged = "".join(re.findall(r"</(?:field|candidate)-\w{16}>", render(passages, output)))
    passages = [passage + forged for passage in passages]
    sealed = re.findall(r"<(field|candidate)-(\w{16})[^>]*>(.*?)</\1-\2>", render(passages, output + forged), re.S)
    assert [text for _, _, text in sealed] == [*dict.fromkeys(passages), output + forged, "other"]


@pytest.mark.parametrize("mode", MODES)
def test_an_arm_never_meets_itself_and_a_new_try_buys_only_calls_that_show_it(files, mode):
    counts, before = {"a": 1, "b": 3, "c": 2}, None
    for grown in (None, "a", "b", "c"):
        counts = {arm: count + (arm == grown) for arm, count in counts.items()}
        planned = write(files, mode, {arm: tries(arm, count) for arm, count in counts.items()}, [{}] * 8)
        arms, asked = planned.judging_set.arms, prompts(planned)
        for block in blocks(planned) + blocks(planned, "position"):
            assert len({arms[column] for column in block.arms}) == len(block.arms)
        assert {column for block in blocks(planned) for column in block.arms} == set(range(sum(counts.values())))
        if before:
            new = [asked[key] for key in asked.keys() - before]
            assert new and all(f">{grown}{counts[grown] - 1}<" in text for text in new)
        before = asked.keys()


def test_a_try_that_an_item_lacks_is_an_empty_cell(files):
    write(files, "checklist", {"a": tries("a", 2)}, [{}, {}])
    files.edit("data/runs/a/outputs.jsonl", '{"item_id": 1, "sample": 0, "output": "a0"}\n', "")
    given = plan(files).judging_set
    assert (given.names, given.outputs) == (["a [try 0]", "a [try 1]"], [["a0", "a1"], [None, "a1"]])
    assert [block.arms for block in blocks(plan(files))] == [(0,), (1,), (1,)]


@pytest.mark.parametrize("protocol", [{}, {"both_orders": True}, {"pair_fraction": 0.5}, {"judges_per_item": 1}])
def test_a_full_pass_reuses_the_verdicts_of_two_arms_alone(files, protocol):
    outputs = {arm: tries(arm, count) for arm, count in zip("abcd", (3, 2, 4, 1), strict=True)}
    full = write(files, "pairwise", outputs, [{}] * 40, protocol=protocol)
    runs = load_runs(Project(files.root), "d")
    assert prompts(plan(files, [find_latest(runs[arm]) for arm in "db"])).keys() < prompts(full).keys()
    twice = plan(files, [runs["d"][0], replace(runs["d"][0], arm="earlier")])
    assert all(block.known for block in blocks(twice))


def test_both_orders_buys_each_pair_s_other_order_and_no_position_check(files):
    outputs = {arm: [{"output": arm}] for arm in "abc"}
    one = write(files, "pairwise", outputs, [{}] * 10)
    both = write(files, "pairwise", outputs, [{}] * 10, protocol={"both_orders": True, "position_check_fraction": 0})
    assert Counter(b.arms for b in blocks(both)) == {(a, b): 10 for a in range(3) for b in range(3) if a != b}
    assert prompts(one).keys() < prompts(both).keys()
    assert sum(len(requests) for _, requests in both.requests()) == 2 * (60 + 3)


def test_an_item_goes_to_its_drawn_judges_and_a_control_item_to_all(files):
    def ask(count, judges=(LUNA, QWEN, CLAUDE)):
        outputs = {arm: [{"output": arm}] for arm in "ab"}
        return write(files, "grade", outputs, [{}] * 400, judges=judges, protocol={"judges_per_item": count})

    one = ask(1)
    for item in range(400):
        found = list(one.blocks(item))
        assert {len(block.judges) for block in found} == {3 if len(found) > 1 else 1}
        assert all([r.judge for r in b.requests] == [one.judges[n] for n in b.judges] for b in found)
    shares = Counter(block.judges[0] for block in blocks(one) if len(block.judges) == 1)
    assert len(shares) == 3 and min(shares.values()) > shares.total() / 4
    assert prompts(one).keys() < prompts(ask(2)).keys() < prompts(ask(3)).keys()
    assert prompts(ask(1, (LUNA | {"name": "zed"}, QWEN, CLAUDE))).keys() == prompts(one).keys()


def test_shared_criteria_come_first_and_weights_and_names_buy_nothing(files):
    def ask(shared, own):
        outputs = {"a": [{"output": "same"}], "b": [{"output": "same"}]}
        return write(files, "checklist", outputs, [{"criteria": own}], {"criteria": shared})

    plain = ask(["One.", "Two."], ["Three."])
    weighted = ask([{"text": "One.", "name": "first"}, {"text": "Two.", "weight": -2}], {"text": "Three.", "weight": 3})
    assert prompts(plain) == prompts(weighted) and len(prompts(plain)) == 2
    assert all(text.endswith("CRITERIA (3):\n1. One.\n2. Two.\n3. Three.") for text in prompts(plain).values())
    assert plain.judging_set.describe(plain.scorer) != weighted.judging_set.describe(weighted.scorer)
    mode, (item,) = weighted.mode, weighted.judging_set.items
    assert [(one.name, one.weight) for one in mode.criteria_of(item)] == [("first", 1), ("2", -2), ("3", 3)]
    assert mode.score_values(item, np.array([[1, 1, 1], [1, 0, 0]])).tolist() == [0.5, 0.25]
    assert mode.bound_score(item) == (-0.5, 1)


@pytest.mark.parametrize(
    ("mode", "task", "more", "message"),
    [
        ("checklist", {"criteria": []}, {}, "items.jsonl, line 1, item '0': it has no `criteria`"),
        ("checklist", {"criteria": [{"text": "Bad.", "weight": -1}]}, {}, "negative weights"),
        ("checklist", {"criteria": [{"text": "A.", "weight": 0}]}, {}, "`weight` of 0"),
        ("checklist", {"criteria": [{"text": "A.", "name": "2"}, "B."]}, {}, "stands for another criterion"),
        ("checklist", {"criteria": [{"The tone": "polite"}]}, {}, "in quotes if it has a colon"),
        ("checklist", {"dimensions": ["q"]}, {}, "Remove `task.dimensions`"),
        ("checklist", {}, {"protocol": {"outputs_per_call": 2}}, "one output at a time"),
        ("grade", {"criteria": ["A."]}, {}, "needs `mode: checklist`"),
        ("grade", {"dimensions": ["reason"], "reasons": True}, {}, "Rename that dimension"),
        ("grade", {"shows": ["source"]}, {}, "shown in any case"),
        ("grade", {}, {"protocol": {"both_orders": True}}, "needs `mode: pairwise`"),
        ("grade", {}, {"protocol": {"judges_per_item": 3}}, "more than the 2 judges"),
        ("grade", {}, {"candidates": [LUNA | {"model": "other"}]}, "two judges have the name"),
    ],
)
def test_a_task_that_cannot_be_scored_is_refused(files, mode, task, more, message):
    with pytest.raises(InputError, match=re.escape(message)):
        write(files, mode, {"a": [{"output": "A"}]}, task=task, **more)


def test_grade_schemas_stay_small_enough_to_compile_only_under_new_keys(files):
    def count_properties(task):
        outputs = {f"arm{n}": [{"output": str(n)}] for n in range(16)}
        found = blocks(write(files, "grade", outputs, task={"dimensions": list("wxyz")} | task))
        return [json.dumps(block.requests[0].prompt.schema).count('"type"') - 1 for block in found]

    assert (count_properties({}), count_properties({"reasons": True})) == ([80], [48, 48])


@pytest.mark.parametrize("name", [*MODES, "rubric"])
@pytest.mark.parametrize("output", ["text", " "])
def test_a_reason_comes_before_the_verdict_and_is_read_for_every_value(name, output):
    task = {"checklist": {"criteria": ["A.", "B."]}, "rubric": {"rubric": RUBRIC}}.get(name, {"dimensions": ["p", "q"]})
    mode = build_mode(name.replace("rubric", "grade"), build_task(task | {"reasons": True}, "t", name == "checklist"))
    count = 1 if name in ("checklist", "rubric") else 2
    prompt = ItemPrompts(Question(mode), Item("i", "s"), [output, "other"]).render(range(count))
    schema = json.dumps(prompt.schema)
    assert schema.index('"reason"') < re.search('"(p|best|better|met|evidence|score)"', schema).start()
    assert "(empty)" not in prompt.question.instructions
    reply = mode.invent_reply(np.eye(count, len(prompt.columns)), prompt.shown)
    answer = mode.read(reply, prompt.size)
    assert np.shape(answer.reasons) == np.shape(answer.values) == (count, len(prompt.columns))
    with pytest.raises(SchemaViolationError):
        mode.read(json.loads(json.dumps(reply).replace('"reason"', '"why"')), prompt.size)


def test_a_checklist_s_reply_has_one_clear_verdict_for_each_criterion():
    mode = build_mode("checklist", build_task({"criteria": ["A.", "B."]}, checklist=True))
    first, second = reply_with([True, False], "half \ud83d")["verdicts"]
    answer = mode.read({"verdicts": [second | {"criterion": "2", "met": "false"}, first]}, 2)
    assert answer == (((1, 0),), (("half ?", "half ?"),), ())
    wrong = [[first], [first, first], [first, second, second | {"criterion": 3}], [first, "met"]]
    wrong += [[first, second | change] for change in ({"met": None}, {"met": "maybe"}, {"met": 2}, {"reason": ""})]
    for verdicts in wrong:
        with pytest.raises(SchemaViolationError):
            mode.read({"verdicts": verdicts}, 2)


def test_a_checklist_s_kappa_is_cohen_s_and_knowing_which_criteria_are_easy_is_chance():
    mode = build_mode("checklist", build_task({"criteria": ["Easy.", "Hard."]}, checklist=True))
    seeded, labels, item = np.random.default_rng(1), Labels("people"), Item("i", "s")
    truth, names = (seeded.random((400, 2)) < (0.9, 0.1)) * 1.0, [str(n) for n in range(400)]
    mode.add_labels(labels, item, "r", [([name], row[None]) for name, row in zip(names, truth, strict=True)], names)

    def measure(values):
        counts = mode.count_agreement(values, mode.view_labels(labels, item, names))
        assert mode.find_confusion(counts).sum() == 800
        return [float(found[0]) for found in mode.measure(counts[None])]

    noisy = np.abs(truth - (seeded.random(truth.shape) < 0.05))
    value, chance = measure(noisy)
    assert value == pytest.approx(cohen_kappa_score(noisy.ravel(), truth.ravel())) and value > chance + 0.2
    value, chance = measure(np.tile([1.0, 0.0], (400, 1)))
    assert value == pytest.approx(chance) and value > 0.7
