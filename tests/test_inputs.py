"""Files as people save them."""

import json
import subprocess
import sys
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rejudge.errors import InputError
from rejudge.files import name_folders
from rejudge.inputs.config import load_config
from rejudge.inputs.dataset import Item, load_items
from rejudge.inputs.documents import load_schema
from rejudge.inputs.labels import load_labels
from rejudge.inputs.project import Project
from rejudge.inputs.runs import choose_runs, load_run, load_samples
from rejudge.plan.scorers import load_scorer
from support.mutations import mutated
from support.study import ROOT, RUBRIC, Study

ITEMS = [Item("007", "one, two\nthree"), Item("7", 'a "b"; c'), Item("NA", " é")]
CLEAN = 'item_id,source\n007,"one, two\nthree"\n7,"a ""b""; c"\nNA, é\n'


@pytest.fixture
def files(tmp_path):
    return Study(tmp_path)


def items_of(files, content, suffix="csv"):
    files.write(f"data/datasets/d/items.{suffix}", content)
    return load_items(Project(files.root), "d")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("item_id,source", " Item ID ,SOURCE"),
        "My items, March\n\n" + CLEAN,
        CLEAN.replace("\n7,", "\n\n,\n7,") + ",\n\n",
        'sep=;\n"item_id";"source";notes;\n007;"one, two\nthree";x;\n7;"a ""b""; c";;\nNA; é;;\n',
        'source\titem_id\n"one, two\nthree"\t007\n"a ""b""; c"\t7\n é\tNA',
        'item_id, source\n007, "one, two\nthree"\n7, "a ""b""; c"\nNA, " é"',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(files, content):
    assert [replace(item, fields={}) for item in items_of(files, content)] == ITEMS


def test_json_ids_are_text_and_objects_are_serialised_stably(files):
    lines = '\ufeff{"Item_ID": 7, "source": {"b": 1, "a": ["é"]}, "tags": "x; y"}\r\n\r\n'
    lines += '{"item_id": "007", "source": "\u2028"}'
    assert items_of(files, lines, "jsonl") == [
        Item("007", "\u2028"),
        Item("7", '{"a": ["é"], "b": 1}', tags=("x", "y")),
    ]


def test_decimal_commas_and_empty_scores(files):
    files.write("data/datasets/d/dataset.yaml", "labelled_by: People")
    files.write(
        "data/datasets/d/ratings.csv",
        "Item ID;Arm;Rater;Dimension;Score\n1;a;r;Fluency;4,5\n1;a;s;fluency;\n1;a;t;x;NA",
    )
    assert load_labels(Project(files.root), "d", {"1"}, {"a"}).ratings == {("1", "a"): {("r", "fluency"): 4.5}}


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("jsonl", '{"item_id": 1, "source": "a"}\n\n{"item_id": "1", "source": "b"}', "line 3: .* duplicate of line 1"),
        ("jsonl", '{"item_id": 1, "source": "\\ud83d"}', "line 1: `source` holds half of a character"),
        ("jsonl", '{"item_id": 1.10, "source": "a"}', "line 1: `item_id` is 1.1, .* quotes"),
        ("jsonl", '{"item_id": 1, "source": NaN}', "line 1: `source` is nan"),
        ("jsonl", '{"item_id": 1}', "line 1: `source` is missing"),
        ("jsonl", '{"item_id": 1, "source": "a"', "line 1: not valid JSON"),
        ("jsonl", "[" * 100_000, "line 1: not valid JSON"),
        ("csv", 'item_id,source\n1,"a\nb"\n2,c, d', "line 4: it has more cells"),
        ("csv", 'item_id,source\n1,"a\n2,b', "line 2: bad quoting"),
        ("csv", "id,source\n1,a", "column `item_id`"),
        ("csv", "item_id,source,Source\n1,a,b", "`source` stands twice"),
        ("csv", "item_id,source\n1,café".encode("cp1252"), "Save it as UTF-8"),
        ("csv", "item_id,source\n", "no items"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_table_is_refused_by_file_and_line(files, suffix, content, message):
    with pytest.raises(InputError, match=f"items.{suffix}.*{message}"):
        items_of(files, content, suffix)


@pytest.mark.parametrize("arm", ["no", "1.10", "007", "2027-01-02", "1e3", "on"])
def test_yaml_leaves_names_as_they_were_typed(files, arm):
    assert load_run(files.write("r/run.yaml", f"dataset_id: d\narm: {arm}").parent).arm == arm


@pytest.mark.parametrize(
    "date",
    ["2027-03-14", "2027/03/14", "14 March 2027", "Mar 14, 2027", "14.03.2027", "3/14/2027", "2027-03-14T01:00+01:00"],
)
def test_dates_in_many_spellings_are_one_time(files, date):
    run = load_run(files.write("r/run.yaml", f"dataset_id: d\narm: a\ncreated_at: {date}").parent)
    assert run.created_at.timestamp() == 1804982400


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("created_at: 03/04/2027", "ambiguous"),
        ("created_at: March 2027", "incomplete"),
        ("created_at: yesterday", "not a date"),
        ("arm: b", "line 3: the key `arm` is repeated"),
        ("modle: x", "Did you mean `model`"),
        ("model: a: b", "line 3: not valid YAML"),
    ],
)
def test_a_yaml_surprise_is_a_named_error(files, line, message):
    with pytest.raises(InputError, match=f"run.yaml.*{message}"):
        load_run(files.write("r/run.yaml", f"dataset_id: d\narm: a\n{line}").parent)


def test_the_latest_run_is_by_date_and_unordered_runs_are_refused(files):
    files.dataset(arms="")
    files.arm("a", run="z-old", created_at="2 Jan 2026")
    files.arm("a", run="new", created_at="2026-12-01")
    assert [run.run_id for run in choose_runs(Project(files.root), "d", (), ())] == ["new"]
    for described in ({}, {"created_at": "1 December 2026"}):
        files.arm("a", run="third", **described)
        with pytest.raises(InputError, match=r"third/run\.yaml.*cannot be ordered"):
            choose_runs(Project(files.root), "d", (), ())


def test_a_run_of_a_misspelt_dataset_is_not_silently_dropped(study):
    study.edit("data/runs/d-c/run.yaml", "dataset_id: d", "dataset_id: D")
    study.build(code=2).expect(2, "d-c/run.yaml", "no dataset `D`")


def test_an_empty_output_is_judged_and_a_missing_one_refused_or_skipped(study, server):
    study.arm("a", text=lambda item: {"i001": "", "i004": None}.get(item, "text"))
    study.build(code=2).expect(2, "d-a/outputs.jsonl", "i004", "missing: skip_item")
    assert server.calls == []
    study.scorer(missing="skip_item")
    study.build().expect(0, "skipped: i004")
    assert any("" in call.shown for call in server.calls) and {
        arm["n"] for arm in study.summary()["arms"].values()
    } == {5}


def test_arms_that_no_path_can_tell_apart_get_folders_of_their_own(study):
    arms = ["GPT", "gpt", "a/b", "a b", "a-b", "..", "summary.json", "CON", "é" * 300]
    assert len({folder.casefold() for folder in name_folders(arms).values()}) == len(arms)
    for number, arm in enumerate(arms):
        study.arm(arm, run=f"run{number}")
    study.build()
    assert len(list(study.root.glob("data/runs-judged/s/*/run.yaml"))) == len(study.summary()["arms"]) == 3 + len(arms)


def test_config_is_coerced_by_its_schema(files, monkeypatch):
    project = Project(files.root)
    files.write(
        "config/config.yaml", "mine: 1\nrejudge:\n  providers: {lab: {api: openai, base_url: 'http://127.0.0.1:1/'}}"
    )
    config = load_config(
        project, {"unvalidated": "false", "no_calls": "True", "providers": {"lab": {"concurrency": "3"}}}
    )
    assert (config.unvalidated, config.no_calls, config.providers["lab"].concurrency) == (False, True, 3)
    assert not load_config(project, {"unvalidated": "other"}).allows_unvalidated("s")
    with pytest.raises(InputError, match="api_key_env") as refusal:
        load_config(project, {"providers": {"lab": {"api_key_env": "sk-pasted-key"}}})
    assert "sk-pasted-key" not in str(refusal.value)
    for cap in ("nan", "inf", "-1", "ten"):
        monkeypatch.setenv("EVAL_MAX_COST_USD", cap)
        with pytest.raises(InputError, match="EVAL_MAX_COST_USD"):
            load_config(project)


def test_every_schema_is_valid_and_describes_the_example():
    for path in (ROOT / "schemas").iterdir():
        jsonschema.Draft202012Validator.check_schema(json.loads(path.read_text()))
    globs = {
        "verdict": "../tests/format-1/data/judge-verdicts/??/*",  # the example's are packed
        "judging-set": "judging-sets/*",
        "items": "datasets/*/*.jsonl",
        "outputs": "runs/*/*.jsonl",
    }
    for name, pattern in globs.items():
        path = next((ROOT / "data").glob(pattern))
        jsonschema.validate(
            json.loads(path.open().readline() if path.suffix == ".jsonl" else path.read_text()), load_schema(name)
        )


@pytest.mark.parametrize(
    ("suffix", "good"),
    [
        ("csv", CLEAN.replace("source", "output")),
        ("jsonl", '{"item_id": 1, "output": "a"}\n{"item_id": "b", "output": {"c": [2]}}'),
    ],
)
def test_any_table_gives_rows_or_a_named_error(files, long, suffix, good):
    run = load_run(files.write("r/run.yaml", {"dataset_id": "d", "arm": "a"}).parent)

    @settings(max_examples=5000 if long else 300)
    @given(st.binary() | mutated(good))
    def check(content):
        files.write(f"r/outputs.{suffix}", content)
        try:
            assert all(key.encode() and isinstance(o[0].text.encode(), bytes) for key, o in load_samples(run).items())
        except InputError as error:
            assert f"outputs.{suffix}" in str(error)

    check()


@pytest.mark.parametrize("task", [{"dimensions": {"a": "b"}, "scale": [1, 5]}, {"rubric": RUBRIC | {"floor": 0.5}}])
def test_any_scorer_loads_or_gives_a_named_error(files, long, task):
    files.write("data/p.txt", "Judge.")
    more = {
        "validation": {"dataset_id": "g", "runs": {"luna": {"run_id": "r", "value": 1}}},
        "thresholds": [{"minimum": 1}],
    }
    good = files.scorer(task=task, prompt="p.txt", **more).read_text()

    @settings(max_examples=5000 if long else 300)
    @given(mutated(good))
    def check(content):
        files.write("data/scorers/s.yaml", content)
        try:
            assert len(load_scorer(Project(files.root), "s").judges) >= 2
        except InputError as error:
            assert "s.yaml" in str(error)

    check()


def over_the_limit(study, kind):
    if kind == "file size":
        with (study.root / "data/runs/d-a/outputs.jsonl").open("ab") as sparse:
            sparse.truncate(3 * 10**9)
    elif kind == "line length":
        with (study.root / "data/runs/d-a/outputs.jsonl").open("ab") as sparse:
            sparse.truncate(19 * 10**8)
    elif kind == "output size":
        study.arm("a", text=lambda item: "x" * 4_000_001)
    elif kind == "nesting":
        study.write("data/scorers/s.yaml", "a: " + "[" * 400_000)
    elif kind == "aliases":
        study.write(
            "data/scorers/s.yaml",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(15)),
        )
    elif kind == "recursive alias":
        study.write("data/scorers/s.yaml", "a: &a [*a]")
    elif kind == "arms":
        study.dataset(items=1, arms=[f"a{n}" for n in range(501)])
    elif kind == "calls":
        study.dataset(items=200, arms=[*"abc", *(f"a{n}" for n in range(110))])
        study.scorer(mode="pairwise")


@pytest.mark.parametrize(
    "kind", ["file size", "line length", "output size", "nesting", "aliases", "recursive alias", "arms", "calls"]
)
def test_a_limit_refuses_within_two_gigabytes(study, kind):
    over_the_limit(study, kind)
    command = [
        "sh",
        "-c",
        'ulimit -v 2000000; exec "$@"',
        "sh",
        sys.executable,
        "-m",
        "snakemake",
        "-n",
        "-s",
        study.snakefile,
    ]
    done = subprocess.run(command, cwd=study.root, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "the limit of" in done.stderr and "Traceback" not in done.stderr, done.stderr
