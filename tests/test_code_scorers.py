"""The free kinds of re-measurement."""

import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rejudge.inputs.dataset import Item
from rejudge.score.metrics import WITH_REFERENCES


@pytest.fixture
def coded(empty):
    items = [{"item_id": n, "source": "s", "references": ["The cat sat.", "a dog"]} for n in "xy"]
    empty.write("data/datasets/d/items.jsonl", items)
    empty.write("data/datasets/d/references/other.csv", "item_id,references\nx,cat the\ny,cat the\n")
    empty.arm("a", text=lambda item: "cat the")
    empty.arm("b", text=lambda item: " a dog\n")
    return empty


def write_scorer(study, **keys):
    study.write("data/scorers/c.yaml", {"scorer_id": "c", "kind": "code", "dataset_id": "d"} | keys)


def means(study, folder="c"):
    arms = json.loads((study.root / f"data/runs-rescored/{folder}/summary.json").read_text())["arms"]
    return [arms[arm]["mean"] for arm in "ab"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("rouge1", [0.4, 0.5]), ("rouge2", [0, 0.5]), ("rougeL", [0.2, 0.5]), ("exact_match", [0, 1]), ("length", [2, 2])],
)
def test_built_in_metrics(coded, metric, expected):
    write_scorer(coded, metric=metric)
    coded.build("rescored_runs")
    assert means(coded) == expected


@given(*[st.lists(st.sampled_from(["a", "b", "c", "д", "語"]), max_size=12).map(tuple)] * 2)
def test_rouge_l_is_the_longest_common_subsequence(one, other):
    @cache
    def longest(a, b):
        return (
            0
            if not (a and b)
            else 1 + longest(a[1:], b[1:])
            if a[0] == b[0]
            else max(longest(a[1:], b), longest(a, b[1:]))
        )

    item = Item("i", "", (" ".join(other),))
    metric = WITH_REFERENCES["rougel"]
    assert metric(" ".join(one), item) == 2 * longest(one, other) / max(len(one) + len(other), 1)


def test_other_references_give_runs_of_their_own_that_the_commands_read(coded, server):
    write_scorer(coded, metric="exact_match")
    coded.launch("rescore")
    coded.launch("rescore", "--reference-id", "other")
    assert (means(coded), means(coded, "c@other"), server.calls) == ([0, 1], [1, 0], [])
    assert "kind: code" in (coded.root / "data/runs-rescored/c/a/run.yaml").read_text()
    found = json.loads(
        coded.rejudge("pair-test", "a", "b", "--scorer", "c", "--reference-id", "other", "--json").stdout
    )
    assert (found["difference"], found["status"]) == (1, "code")
    coded.rejudge("inspect", "x").expect(0, "cat the")


def test_an_own_function_is_rerun_when_its_source_changes(coded):
    write_scorer(coded, function="scorers/own.py:score", thresholds=[{"minimum": 2}])
    coded.write("data/scorers/own.py", "def score(output, item):\n    return len(item.references) + 0\n")
    coded.snakemake("rescored_runs", "check")
    assert means(coded) == [2, 2]
    coded.edit("data/scorers/own.py", "+ 0", "- 1")
    coded.snakemake("check", code=1).expect(1, "FAILED c: a: score 1.0000")
    for body, message in (("None", "not a finite number"), ("1 / 0", "ZeroDivisionError"), ("(", "cannot be loaded")):
        coded.write("data/scorers/own.py", f"def score(output, item):\n    return {body}\n")
        coded.build("rescored_runs", code=1).expect(1, "c.yaml", message)
    assert not (coded.root / "data/runs-rescored/c").exists()
