"""`rejudge import`, on small invented files in each tool's shape."""

import json
import struct

import polars
import pytest
from rejudge.importers.inspect_logs import zipfile
from rejudge.inputs.dataset import load_items
from rejudge.inputs.labels import load_labels
from rejudge.inputs.project import Project
from rejudge.inputs.runs import choose_runs, load_samples

TWO = {"m1": {"Why?": "Because.", "How?": "So."}, "m2": {"Why?": "No idea.", "How?": ""}}
ONE = {"m1": TWO["m1"]}
IDS = {"Why?": 1, "How?": 2}
LONG = [
    {"id": IDS[q], "prompt": q, "model": arm, "response": text}
    for arm, given in TWO.items()
    for q, text in given.items()
]


def imported(study):
    """Outputs by arm and source, so that a wrong join shows."""
    project = Project(study.root)
    sources = {item.item_id: item.source for item in load_items(project, "d")}
    return {
        run.arm: {sources[i]: tries[0].text for i, tries in load_samples(run).items()}
        for run in choose_runs(project, "d", (), ())
    }


def run_import(study, *arguments, code=0):
    return study.rejudge("import", "--dataset-id", "d", *arguments, code=code)


def inspect_samples():
    def sample(question, text, epoch):
        content = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "attachment://k"}]
        output = {"choices": [{"message": {"content": content}}]}
        given = {"id": IDS[question], "epoch": epoch, "input": [{"role": "user", "content": question}], "target": "t"}
        return given | {"output": output, "attachments": {"k": text}}

    return [
        sample(question, text + "!" * (epoch - 1), epoch) for epoch in (2, 1) for question, text in ONE["m1"].items()
    ]


def write_archive(path, compression):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"model": "m1"}}))
        for sample in inspect_samples():
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))


def lm_eval_rows(reply=None):
    return [
        {
            "doc_id": IDS[q],
            "target": "t",
            "arguments": {"gen_args_0": {"arg_0": q}},
            "resps": [[reply or text]],
            "filter": name,
        }
        for name in ("strict", "flexible")
        for q, text in ONE["m1"].items()
    ]


def chat(row):
    return [{"role": "user", "content": row["prompt"]}, {"role": "assistant", "content": {"answer": row["response"]}}]


PROMPTFOO = [
    {"testIdx": r["id"], "promptIdx": r["model"], "vars": {"q": r["prompt"]}, "prompt": {"label": "p"}}
    | {"provider": {"id": "openai:x", "label": r["model"]}, "response": {"output": r["response"]}}
    for r in LONG
]
FORMATS = {
    "long csv": ({"a.csv": [["Results"], [], list(LONG[0]), *(row.values() for row in LONG)]}, (), TWO),
    "long json": ({"a.json": LONG}, (), TWO),
    "long jsonl": ({"a.jsonl": LONG[::-1]}, (), TWO),
    "wide": ({"a.csv": "\ufeffQuestion;m1;m2\r\nWhy?;Because.;No idea.\r\nHow?;So.;\r\n"}, ("--arm-columns",), TWO),
    "mapped": (
        {"a.tsv": "K\tText In\tText Out\n1\tWhy?\tBecause.\n2\tHow?\tSo.\n"},
        ("--id-column", "k", "--source-column", "text in", "--output-column", "Text Out", "--arm", "m1"),
        ONE,
    ),
    "inspect": ({"a.json": {"eval": {"model": "m1"}, "samples": inspect_samples()}}, (), ONE),
    "promptfoo": ({"a.json": {"results": {"results": PROMPTFOO}}}, (), TWO),
    "lm-eval": (
        {"samples_t_2027.jsonl": lm_eval_rows(), "results_2027.json": {"model_name": "m1", "n-shot": {}}},
        (),
        ONE,
    ),
    "alpaca-eval": (
        {
            "a.json": [
                {"instruction": r["prompt"], "output": r["response"], "generator": r["model"]} for r in LONG[::-1]
            ]
        },
        (),
        TWO,
    ),
    "arena-hard": (
        {
            "a.jsonl": [{"uid": r["id"], "model": r["model"], "messages": chat(r)} for r in LONG],
            "question.jsonl": [{"uid": n, "prompt": q, "category": "c"} for q, n in reversed(IDS.items())],
        },
        (),
        TWO,
    ),
    "mt-bench": (
        {
            "a.jsonl": [
                {"question_id": r["id"], "model_id": r["model"], "choices": [{"turns": [r["response"]]}]} for r in LONG
            ],
            "../question.jsonl": [{"question_id": n, "turns": [q], "category": "c"} for q, n in reversed(IDS.items())],
        },
        (),
        TWO,
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_joined_by_id_and_imports_once(empty, name):
    files, flags, expected = FORMATS[name]
    for file, content in files.items():
        empty.write(f"in/{file}", content)
    run_import(empty, "in", *flags).expect(0, "wrote data/runs/", "Next: rejudge new-scorer --dataset-id d")
    assert imported(empty) == expected
    assert "wrote" not in run_import(empty, "in", *flags).text


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_archive(empty, compression):
    write_archive(empty.root / "log.eval", compression)
    run_import(empty, "log.eval").expect(0, "4 outputs (samples of 2 items)")
    assert imported(empty) == ONE


def test_an_archive_that_unpacks_past_the_limit_is_refused_unread(empty):
    write_archive(path := empty.root / "log.eval", zipfile.ZIP_DEFLATED)
    content = path.read_bytes()
    size = content.rindex(b"PK\x01\x02") + 24
    path.write_bytes(content[:size] + struct.pack("<I", 4_100_000_000) + content[size + 4 :])
    run_import(empty, "log.eval", code=2).expect(2, "log.eval", "limit")


def test_parquet(empty):
    polars.DataFrame(LONG).write_parquet(empty.root / "a.parquet")
    run_import(empty, "a.parquet")
    assert imported(empty) == TWO


def test_labels_come_with_summeval_llmbar_and_tables(empty):
    experts = [{"fluency": 3}, {"fluency": 5}]
    empty.write("s.jsonl", [{"id": "x", "text": "t", "decoded": "o", "model_id": "M0", "expert_annotations": experts}])
    empty.write("l.json", [{"input": "q", "output_1": "a", "output_2": "b", "label": 2}])
    empty.write("t.csv", "id;source;arm;output;rater;Wit\n1;s;=a;o;r1;2,5\n1;;=a;o;r2;4\n")
    table = ("import", "t.csv", "--dataset-id", "t", "--rating-columns", "wit")
    empty.rejudge(*table, code=2).expect(2, "--labelled-by")
    empty.rejudge(*table, "--labelled-by", "model")
    empty.rejudge("import", "s.jsonl", "--dataset-id", "s").expect(0, "rejudge calibrate")
    empty.rejudge("import", "l.json", "--dataset-id", "l")
    project = Project(empty.root)
    labels = {
        name: load_labels(project, name, {load_items(project, name)[0].item_id}, {"M0", "=a", "output_1", "output_2"})
        for name in "slt"
    }
    assert labels["s"].ratings == {("x", "M0"): {("expert_1", "fluency"): 3, ("expert_2", "fluency"): 5}}
    assert (list(labels["l"].preferences.values()), labels["l"].labelled_by) == ([{"authors": 0}], "people")
    assert (labels["t"].ratings, labels["t"].labelled_by) == (
        {("1", "=a"): {("r1", "wit"): 2.5, ("r2", "wit"): 4}},
        "model",
    )


def test_an_import_becomes_the_latest_run_whatever_came_before(empty):
    empty.dataset(items=1, arms="")
    empty.arm("m", run="undated")
    empty.arm("M", run="future", created_at="2099-01-01")
    for arm, text in [("m", "first"), ("M", "other"), ("m", "second"), ("m", "first")]:
        empty.write("a.csv", f"item_id,arm,output\ni000,{arm},{text}\n")
        run_import(empty, "a.csv")
        assert imported(empty)[arm] == {"d source 0": text}
    assert len({path.name.casefold() for path in (empty.root / "data/runs").iterdir()}) == 6


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "id,source,output\n1,Why?,a\n1,Why?,b",
            "line 3: the output of 'a' for the item '1' is a duplicate of a.csv, line 2",
        ),
        ("a.csv", "id,source,output\n1,Changed?,a", "another source"),
        ("a.csv", "id,output\n9,a", "--source-column"),
        ("a.csv", "id,source,left,right\n1,Why?,a,b", "--arm-columns"),
        ("a.csv", "id,source,model\n1,Why?,a", "--output-column"),
        ("a.csv", "item_id,arm,rater,dimension,score\n1,m1,bo,ok,1\n1,m1,BO,ok,0", "both 'bo' and 'BO'"),
        ("a.xls", "PK", "must end in one of"),
        ("a.xlsx", "PK", "not a readable Excel file"),
        ("a.eval", "not a zip", "not a readable Inspect log"),
        ("a.parquet", "PAR1 nothing", "not a readable Parquet file"),
        ("a.json", {"eval": {}, "samples": [1]}, "a part is missing"),
        ("a.jsonl", lm_eval_rows(), "--arm"),
        ("a.jsonl", "", "no rows"),
    ],
)
def test_a_bad_import_is_named_and_writes_nothing(empty, name, content, message):
    run_import(empty, empty.write("good.json", LONG))
    before = sorted(empty.root.glob("data/**/*"))
    run_import(empty, empty.write(name, content), "--labelled-by", "people", code=2).expect(2, message)
    assert sorted(empty.root.glob("data/**/*")) == before
