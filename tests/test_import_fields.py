"""An import loses nothing, says what it did, and never changes what a judge is asked about stored items."""

import json
from datetime import date

import pytest
import xlsxwriter
from rejudge.importers.imported import name_by_content
from rejudge.inputs.dataset import load_items
from rejudge.inputs.messages import split_transcript
from rejudge.inputs.project import Project
from rejudge.inputs.rated_texts import load_rated_texts
from rejudge.inputs.runs import choose_runs, load_samples
from support.public import DATA, needs_data

CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": "{}"}}]}


def say(role, content):
    return {"role": role, "content": content}


def bring(study, name, content, *flags, code=0):
    return study.rejudge("import", study.write(name, content), "--dataset-id", "d", *flags, code=code)


def items(study):
    return load_items(Project(study.root), "d")


def outputs(study):
    runs = choose_runs(Project(study.root), "d", (), ())
    return {run.arm: [output for tries in load_samples(run).values() for output in tries] for run in runs}


def texts(study):
    return {arm: [output.text for output in given] for arm, given in outputs(study).items()}


def rag(arm, **more):
    return {"id": 1, "question": "q", "ground_truth": "g", "level": 3, "model": arm, "answer": arm, **more}


def test_a_field_goes_with_the_item_only_where_all_arms_agree(empty):
    rows = [rag("a", contexts=["x"], ms=float("nan")), rag("b", contexts=["y"], ms=2)]
    said = bring(empty, "a.jsonl", rows)
    said.expect(0, "each item: `references`, `level`", "each output: `contexts`, `ms`", "as a judge will see it")
    assert [(item.references, item.fields) for item in items(empty)] == [(("g",), {"level": 3})]
    assert outputs(empty)["a"][0].fields == {"contexts": ["x"], "ms": None}
    assert "wrote" not in bring(empty, "a.jsonl", rows[1:]).text


def test_an_arm_is_never_shown_the_passages_of_the_arm_before_it(empty):
    bring(empty, "a.jsonl", [rag("a", contexts=["x"])])
    bring(empty, "b.jsonl", [rag("b", level=4, source="web")], "--source-column", "question")
    assert items(empty)[0].fields == {"level": 3}
    assert outputs(empty)["b"][0].fields == {"level": 4, "original_source": "web"}


def test_rows_under_a_key_and_dotted_paths(empty):
    row = {"ask": {"text": "q", "docs": ["p"]}, "reply": {"choices": [{"text": "o"}], "ms": 5}}
    flags = ("--source-column", "ask.text", "--output-column", "reply.choices[0].text", "--fields", "contexts=ask.docs")
    content = {"model": "m", "rows": [row], "errors": [{}]}
    bring(empty, "a.json", content, *flags, code=2).expect(2, "--rows-key")
    bring(empty, "a.json", content, *flags, "--rows-key", "rows").expect(0, "`errors`")
    assert (items(empty)[0].source, items(empty)[0].fields["reply"]["ms"]) == ("q", 5)
    assert [(output.text, output.fields) for output in outputs(empty)["m"]] == [("o", {"contexts": ["p"]})]


def test_a_workbook_and_excels_utf16_text_read_as_the_csv_does(empty):
    rows = [["Results"], [], ["id", "question", "model", "output"], [1, "é\nx", "m", 4], ["007", "b", "m", 2.5]]
    with xlsxwriter.Workbook(empty.root / "a.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "about")
        sheet = book.add_worksheet("data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    empty.rejudge("import", "a.xlsx", "--dataset-id", "d")
    assert ([item.item_id for item in items(empty)], texts(empty)) == (["007", "1"], {"m": ["4", "2.5"]})
    text = 'id\tquestion\tmodel\toutput\r\n1\t"é\nx"\tm\t4\r\n007\tb\tm\t2.5\r\n'
    assert "wrote" not in bring(empty, "a.txt", text.encode("utf-16")).text + bring(empty, "a.csv", rows).text


def test_a_workbook_keeps_small_numbers_dates_and_merged_cells(empty):
    with xlsxwriter.Workbook(empty.root / "a.xlsx", {"default_date_format": "d mmm yyyy"}) as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet()
        sheet.merge_range("B1:F1", "Results")
        sheet.write_row("B2", ["id", "question", "reference", "a", "b"])
        sheet.write_row("B3", [1234567890123456, "When?", date(1968, 11, 8), 1.2e-10, 0.1 + 0.2])
        sheet.write_row("B5", [2, "Is it?", True])
        sheet.merge_range("E5:F5", "Both say so.")
    empty.rejudge("import", "a.xlsx", "--dataset-id", "d", "--arm-columns")
    assert {item.item_id: item.references for item in items(empty)} == {
        "1234567890123456": ("1968-11-08",),
        "2": ("TRUE",),
    }
    assert texts(empty) == {"a": ["1.2e-10", "Both say so."], "b": ["0.3", "Both say so."]}


def test_corrected_gold_answers_and_criteria_are_never_passed_over(empty):
    bring(empty, "a.jsonl", [rag("a"), rag("b", ground_truth="h")], code=2).expect(2, "line 2", "other `references`")
    bring(empty, "a.jsonl", [rag("a", ground_truth=["g", "h"], criteria=["Is short."], tags="old")])
    bring(empty, "a.jsonl", [rag("a", ground_truth=["h", "g"], criteria='["Is short."]')])
    bring(empty, "a.jsonl", [rag("a", ground_truth=None, criteria="Is long.")], code=2).expect(2, "other `criteria`")
    corrected = [rag("a", ground_truth="k", criteria="Is long.", tags="new")]
    bring(empty, "a.jsonl", corrected, code=2).expect(2, "other `references`", "--replace")
    assert items(empty)[0].references == ("g", "h")
    bring(empty, "a.jsonl", corrected, "--replace")
    (item,) = items(empty)
    assert (item.references, item.criteria[0].text, item.tags, item.fields["level"]) == (
        ("k",),
        "Is long.",
        ("new",),
        3,
    )
    assert "wrote" not in bring(empty, "a.jsonl", corrected).text
    (empty.root / "data/datasets/d/items.jsonl").unlink()
    empty.write("data/datasets/d/items.csv", "item_id,source,references\n1,q,g\n")
    bring(empty, "a.jsonl", corrected, "--replace", code=2).expect(2, "items.csv", "Correct the items 1")


def test_labels_may_be_words_and_are_added_to_but_never_changed(empty):
    flags = ("--rating-columns", "ok", "--labelled-by", "people")
    table = "id,source,arm,output,ok\n1,q,a,o,Yes\n2,r,a,o,FAIL\n3,s,a,o,meh\n"
    bring(empty, "a.csv", table, *flags, code=2).expect(2, "line 4", "--label-map")
    bring(empty, "a.csv", table, *flags, "--label-map", "Meh=0.5")
    bring(empty, "b.jsonl", [{"id": 1, "arm": "b", "output": "p", "ok": True}], *flags)
    ratings = load_rated_texts(Project(empty.root), "d").labels.ratings
    expected = {("1", "a"): 1, ("2", "a"): 0, ("3", "a"): 0.5, ("1", "b"): 1}
    assert {key: scores["rater", "ok"] for key, scores in ratings.items()} == expected
    bring(empty, "b.csv", "id,arm,output,ok\n1,b,p,no\n", *flags, code=2).expect(2, "other labels")


def test_chat_logs_with_tries_and_tool_calls(empty):
    asked = [say("system", "Be brief."), say("user", "q")]
    rows = [
        {"model": "a", "messages": [*asked, CALL, {"role": "tool", "tool_call_id": "c", "content": "r"}]},
        {"model": "a", "messages": [*asked, say("assistant", "plain")]},
    ]
    bring(empty, "a.jsonl", rows, code=2).expect(2, "--repeats")
    bring(empty, "a.jsonl", rows, "--repeats")
    assert split_transcript(items(empty)[0].source) == [("system", "Be brief."), ("user", "q")]
    first, second = outputs(empty)["a"]
    assert split_transcript(first.text) == [("assistant, tool call 1: find", "{}"), ("result of tool call 1", "r")]
    assert (first.sample, second.sample, second.text) == ("1", "2", "plain")
    assert "wrote" not in bring(empty, "a.jsonl", rows, "--repeats").text


def test_a_failed_try_imports_once_keeps_the_labels_of_the_others_and_can_be_taken_out(empty):
    given = [(1, 1, "a", 1), (1, 2, None, None), (2, 1, "b", 0), (2, 2, "c", 1)]
    rows = [{"id": i, "source": f"q{i}", "arm": "x", "sample": n, "output": o, "ok": ok} for i, n, o, ok in given]
    flags = "--rating-columns", "ok", "--labelled-by", "people"
    bring(empty, "a.jsonl", rows, *flags).expect(0, "1 of 4 tries with no output", "count as missing")
    assert "wrote" not in bring(empty, "a.jsonl", rows, *flags).text
    assert texts(empty) == {"x": ["b", "c"]}
    assert len(load_rated_texts(Project(empty.root), "d").outputs) == 3
    bring(empty, "a.jsonl", [row for row in rows if row["output"]], *flags)
    assert texts(empty) == {"x": ["a", "b", "c"]}


def test_arms_that_differ_in_their_system_prompts(empty):
    rows = [{"id": 1, "arm": a, "messages": [say("system", a), say("user", "q"), say("assistant", "o")]} for a in "ab"]
    bring(empty, "a.jsonl", rows, code=2).expect(2, "--system-apart")
    bring(empty, "a.jsonl", rows, "--system-apart")
    assert (items(empty)[0].source, outputs(empty)["b"][0].fields) == ("q", {"system_prompt": ["b"]})


def test_blank_thinking_and_absent_outputs_are_counted_and_thinking_can_be_stripped(empty):
    given = [" ", "<think>hm</think>\n\n2", "Thinking: hm\n\n2", None]
    rows = [{"id": n, "source": "q", "arm": "a", "output": text} for n, text in enumerate(given)]
    counts = ("blank_outputs: a has 1 of 3", "thinking: a has 2 of 3", "missing_outputs: a has 1 of 4")
    bring(empty, "a.jsonl", rows).expect(0, *counts, "--strip-thinking")
    assert "thinking: a has" not in bring(empty, "a.jsonl", rows, "--strip-thinking").text
    assert (texts(empty), outputs(empty)["a"][1].fields) == ({"a": [" ", "2", "2"]}, {"thinking": "hm"})


def test_items_without_a_question_are_named(empty):
    bring(empty, "a.csv", "id,question,output\n1,q,o\n2,,o\n").expect(0, "source is empty: item_id 2.")


def test_promptfoos_marks_are_not_part_of_an_output(empty):
    cells = ["[PASS] (1.00) 4", "[FAIL] (0.00, f: 0.50)\n\n5\n\nFail Reason: no", "[PASS] 4", "[ERROR] (0.00) 500"]
    bring(empty, "a.csv", [["question", "[m] p"], *([f"q{n}", cell] for n, cell in enumerate(cells))])
    assert texts(empty) == {"[m] p": ["4", "5", "4"]}


def test_an_instruction_joins_its_input_but_a_stored_source_stays(empty):
    row = {"instruction": "Translate.", "input": "Hello", "model": "a", "output": "Salut"}
    empty.write("data/datasets/d/items.jsonl", [{"item_id": name_by_content("Hello"), "source": "Hello"}])
    bring(empty, "a.json", [row, row | {"input": "Bye"}]).expect(0, "shorter source")
    assert sorted(item.source for item in items(empty)) == ["Hello", "Translate.\n\nBye"]


def test_a_stored_run_of_last_answers_stays_until_it_is_replaced(empty):
    messages = [say("user", "q"), say("assistant", "first"), say("user", "more"), say("assistant", "last")]
    sample = {"id": 1, "input": "q", "messages": messages, "output": {"choices": [{"message": messages[-1]}]}}
    log = {"eval": {"model": "m"}, "samples": [sample | {"epoch": epoch} for epoch in (2, 1)]}
    empty.write("data/datasets/d/items.jsonl", [{"item_id": "1", "source": "q"}])
    empty.write("data/runs/old/run.yaml", {"dataset_id": "d", "arm": "m", "model": "m"})
    empty.write("data/runs/old/outputs.jsonl", [{"item_id": "1", "output": "last"}])
    bring(empty, "a.json", log).expect(0, "--replace")
    assert texts(empty) == {"m": ["last"]}
    bring(empty, "a.json", log, "--replace")
    whole = [("assistant", "first"), ("user", "more"), ("assistant", "last")]
    assert [split_transcript(text) for text in texts(empty)["m"]] == [whole, whole]


def test_a_new_run_of_tau_bench_brings_its_own_rewards(empty):
    def trials(text, *rewards):
        row = {"task_id": 0, "info": {"task": {"instruction": "Book."}}, "traj": [say("assistant", text)]}
        return [row | {"trial": n, "reward": reward} for n, reward in enumerate(rewards)]

    bring(empty, "a.json", trials("old", 0.0, 0.0, 0.0))
    bring(empty, "b.json", trials("other", 1.0))
    bring(empty, "a.json", trials("new", 1.0, 0.0))
    rated = load_rated_texts(Project(empty.root), "d")
    found = {
        key[1]: (split_transcript(at.output.text)[0][1], rated.labels.ratings[key]) for key, at in rated.outputs.items()
    }
    passed, failed = {("reward", "1"): 1}, {("reward", "1"): 0}
    assert found == {"a [try 0]": ("new", passed), "a [try 1]": ("new", failed), "b": ("other", passed)}


@needs_data
def test_tau_bench_keeps_every_call_and_reward(empty):
    empty.rejudge("import", DATA / "tau-bench", "--dataset-id", "d")
    (given,) = outputs(empty).values()
    headings = [heading for output in given for heading, _ in split_transcript(output.text)]
    assert (len(given), sum(heading.startswith("assistant, tool call") for heading in headings)) == (200, 1164)
    assert sum(output.fields["reward"] for output in given) == 84


@needs_data
@pytest.mark.parametrize(("path", "count"), [("exports/openqa", 12), ("exports/ragchecker", 2), ("nq301", 263)])
def test_public_question_sets_come_with_their_gold_answers(empty, path, count):
    empty.rejudge("import", DATA / path, "--dataset-id", "d", "--labelled-by", "people")
    assert sum(bool(item.references) for item in items(empty)) == count


def test_a_file_of_questions_keeps_its_criteria_and_conversation(empty):
    messages = [say("user", "q"), say("assistant", "a"), say("user", "and?")]
    row = {"id": 1, "messages": json.dumps(messages), "criteria": "['Is short.']", "topic": "t"}
    row["references"] = "['Kyiv', 'Kiev']"
    bring(empty, "questions.csv", [list(row), list(row.values())])
    bring(empty, "a.jsonl", [{"id": 1, "messages": [*messages, say("assistant", "o")]}])
    (item,) = items(empty)
    assert (item.criteria[0].text, item.fields["topic"], len(split_transcript(item.source))) == ("Is short.", "t", 3)
    assert (item.references, texts(empty)) == (("Kyiv", "Kiev"), {"a": ["o"]})


def test_roles_in_any_spelling_and_messages_that_only_log_a_request(empty):
    shared = [{"from": "human", "value": "q"}, {"from": "gpt", "value": "o"}]
    bring(empty, "a.jsonl", [{"id": 1, "conversations": shared}])
    bring(empty, "b.jsonl", [{"id": 1, "messages": [say("USER", "q"), say(" Assistant", "p")]}])
    bring(empty, "c.jsonl", [{"id": 1, "messages": [say("user", "Answer this: q")], "output": "r"}])
    assert (items(empty)[0].source, texts(empty)) == ("q", {"a": ["o"], "b": ["p"], "c": ["r"]})
    assert list(outputs(empty)["c"][0].fields) == ["original_messages"]
