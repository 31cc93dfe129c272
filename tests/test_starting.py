"""`rejudge new-scorer` proposes the scorer that fits the data."""

import pytest
import yaml
from rejudge.inputs.config import load_config
from rejudge.inputs.project import Project
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import plan_pass
from rejudge.plan.scorers import load_scorer
from support.study import Study

TURNS = [{"role": "assistant", "tool_calls": [{"function": {"name": "cancel", "arguments": "{}"}}]}]
THOUGHT = [{"role": "assistant", "reasoning": "Hm.", "content": "Yes."}]


def start(root, item=(), output=(), *flags, ratings=(), by="people", code=0):
    study = Study(root)
    study.write("data/datasets/d/items.jsonl", [{"item_id": "i", "source": "Why?", **dict(item)}])
    for arm in "ab":
        study.write(f"data/runs/{arm}/run.yaml", {"dataset_id": "d", "arm": arm})
        row = {"item_id": "i", **({} if "messages" in output else {"output": arm}), **dict(output)}
        study.write(f"data/runs/{arm}/outputs.jsonl", [row])
    if ratings:
        study.write("data/datasets/d/dataset.yaml", {"labelled_by": by})
        rows = [("i", arm, "r", name, score) for name, *two in ratings for arm, score in zip("ab", two, strict=True)]
        study.write("data/datasets/d/ratings.csv", [("item_id", "arm", "rater", "dimension", "score"), *rows])
    printed = study.rejudge("new-scorer", "--dataset-id", "d", "--scorer", "s", *flags, code=code)
    if code:
        return printed
    scorer = load_scorer(project := Project(study.root), "s")
    assert list(plan_pass(scorer, load_judging_set(project, scorer, load_config(project))).requests())
    return scorer


@pytest.mark.parametrize(
    ("item", "output", "flags", "mode", "asked", "shown"),
    [
        ({}, {}, [], "grade", ["correctness", "helpfulness"], []),
        ({"references": ["x"]}, {}, [], "checklist", ["correct"], ["references"]),
        ({}, {"Retrieved Context": ["p"]}, [], "checklist", ["faithful", "responsive"], ["retrieved_context"]),
        (
            {"references": "x"},
            {"contexts": []},
            [],
            "checklist",
            ["correct", "faithful", "responsive"],
            ["contexts", "references"],
        ),
        ({"criteria": ["It is short."]}, {}, [], "checklist", [], []),
        ({}, {"messages": TURNS}, [], "checklist", ["completed"], []),
        ({"references": "x"}, {"messages": THOUGHT}, [], "checklist", ["correct"], ["references"]),
        ({}, {}, ["--task", "instructions"], "checklist", ["complete", "constraints"], []),
        *(({"references": "x"}, {}, ["--mode", m], m, ["correct"], ["references"]) for m in ("grade", "pairwise")),
    ],
)
def test_the_task_fits_the_data(tmp_path, item, output, flags, mode, asked, shown):
    scorer = start(tmp_path, item, output, *flags)
    assert (scorer.mode, list(scorer.task.dimensions), list(scorer.task.shows)) == (mode, asked, shown)
    assert scorer.task.reasons == (mode != "checklist") and scorer.validation is None


def test_the_task_is_one_that_the_labels_can_validate(tmp_path):
    graded = start(tmp_path / "1", {"references": "x"}, ratings=[("Tone", 0, 7), ("fluency", 2, 3)])
    assert (graded.mode, list(graded.task.dimensions), graded.task.scale) == ("grade", ["fluency", "tone"], (0, 7))
    agent = start(tmp_path / "2", {}, {"messages": TURNS}, ratings=[("reward", "fail", 1)], by="construction")
    assert (list(agent.task.dimensions), agent.validation.accept) == (["reward"], "construction")


def test_many_criteria_get_room_for_their_reasons(tmp_path):
    assert {judge.max_tokens for judge in start(tmp_path, {"criteria": list("abcdefghijklmnopqrst")}).judges} == {4048}


def test_named_judges_are_written_and_what_cannot_work_is_refused(tmp_path):
    local, stand_in = start(tmp_path / "1", {}, {}, "--judge", "ollama:granite4:3b").judges
    assert (local.model, local.family, local.price["input"], stand_in.provider) == ("granite4:3b", "ibm", 0, "fake")
    start(tmp_path / "2", {}, {}, "--judge", "nowhere:x", code=2).expect(2, "provider `nowhere` is unknown")
    start(tmp_path / "2", {}, {}, "--task", "faithfulness", code=2).expect(2, "needs `contexts`")
    start(tmp_path / "1", code=2).expect(2, "exists already")


def test_a_new_project_packs_its_verdicts(tmp_path):
    Study(tmp_path).rejudge("init", ".", "--empty")
    assert yaml.safe_load((tmp_path / "config/config.yaml").read_text())["pack"] is True
