"""Conversations, tries and criteria in the files that users write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rejudge.errors import InputError
from rejudge.inputs import limits
from rejudge.inputs.dataset import Criterion, load_items
from rejudge.inputs.messages import render_transcript, split_transcript
from rejudge.inputs.project import Project
from rejudge.inputs.runs import load_run, load_runs, load_samples
from rejudge.inputs.thinking import holds_thinking, strip_thinking, strip_thinking_parts
from support.study import Study

CHAT = [
    {
        "role": "user",
        "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {"url": "data:x"}}],
    },
    {"role": "assistant", "tool_calls": [{"id": "call_1", "function": {"name": "f", "arguments": '{"a": 1}'}}]},
    {"role": "tool", "tool_call_id": "call_1", "content": "2"},
]
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image", "source": {"data": "x"}}]},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "f", "input": {"a": 1}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "2"}]},
]
RESPONSES = [
    {"role": "user", "content": [{"type": "input_text", "text": "Hi"}, {"type": "input_image", "image_url": "data:x"}]},
    {"type": "function_call", "call_id": "x", "name": "f", "arguments": '{"a": 1}'},
    {"type": "function_call_output", "call_id": "x", "output": "2"},
]


@pytest.fixture
def files(tmp_path):
    return Study(tmp_path)


def samples_of(files, rows):
    files.write("data/runs/r/run.yaml", {"dataset_id": "d", "arm": "a"})
    files.write("data/runs/r/outputs.jsonl", rows)
    tries = load_samples(load_run(files.root / "data/runs/r"))
    return {item_id: [(output.sample, output.text) for output in outputs] for item_id, outputs in tries.items()}


@pytest.mark.parametrize("messages", [CHAT, ANTHROPIC, RESPONSES])
def test_every_shape_gives_the_text_that_stored_verdicts_are_addressed_by(messages):
    assert render_transcript(messages) == (
        "Transcript. Each part starts at a line in brackets that ends in #21232c; no other line starts one.\n\n"
        "[user #21232c]\nHi\n\n[user, image (not shown) #21232c]\n\n"
        '[assistant, tool call 1: f #21232c]\n{"a": 1}\n\n[result of tool call 1 #21232c]\n2'
    )


@given(st.lists(st.text("[]#\n user0a") | st.just(render_transcript(CHAT)), min_size=1, max_size=4))
def test_no_text_can_pose_as_a_turn(texts):
    transcript = render_transcript([{"role": "assistant", "content": text} for text in texts])
    assert split_transcript(transcript) == [("assistant", text) for text in texts]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>a</think>\n\n2", "2"),
        ("a</THINK>2", "2"),
        ("1 <thinking>a</thinking>2", "1 2"),
        ("<think>cut off", ""),
        ("Thinking: a\n\nb\nSignature: x\n\n2", "2"),
        ("Close it with `</think>`.", None),
        (" Thinking is hard.\n\n<b>2</b>", None),
    ],
)
def test_thinking_blocks(text, answer):
    assert (holds_thinking(text), strip_thinking(text)) == (answer is not None, text if answer is None else answer)


def test_only_the_assistants_thinking_counts_in_a_transcript():
    quoted = {"role": "user", "content": "<think>a</think>"}
    thought = {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "2"}]}
    assert holds_thinking(render_transcript([quoted, thought]))
    stripped = render_transcript(strip_thinking_parts([quoted, thought]))
    assert not holds_thinking(stripped)
    assert split_transcript(stripped) == [("user", "<think>a</think>"), ("assistant", "2")]


def test_tries_are_ordered_by_sample_and_extra_columns_change_nothing(files):
    rows = [{"item_id": 1, "sample": n, "output": str(n)} for n in (10, 2)]
    assert samples_of(files, rows) == {"1": [("2", "2"), ("10", "10")]}
    logged = [{"item_id": 1, "sample": {"t": 1}, "messages": 3, "output": "o"}, {"item_id": 2, "messages": CHAT}]
    assert samples_of(files, logged) == {"1": [(None, "o")]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"item_id": 1, "output": "o"}] * 2, "line 2.*duplicate of line 1.*`sample`"),
        ([{"item_id": 1, "sample": n, "output": "o"} for n in range(limits.SAMPLES + 1)], "limit"),
        ([{"item_id": 1, "messages": CHAT[:1] * (limits.TURNS + 1)}], "line 1.*limit"),
        ([{"item_id": 1, "messages": [{"content": "x"}]}], "line 1.*message 1 has no `role`"),
    ],
)
def test_bad_outputs_are_refused_by_row(files, rows, message):
    with pytest.raises(InputError, match=message):
        samples_of(files, rows)


def test_criteria_are_refused_only_when_they_are_used(files):
    given = [["a", {"text": "b", "weight": -2, "name": "n"}], [{"text": "a", "wieght": 2}]]
    files.write("data/datasets/d/items.jsonl", [{"item_id": n, "source": "s", "criteria": given[n]} for n in (0, 1)])
    good, bad = load_items(Project(files.root), "d")
    assert good.criteria == (Criterion("a"), Criterion("b", -2, "n"))
    with pytest.raises(InputError, match=r"items\.jsonl, line 2.*`wieght`"):
        _ = bad.criteria


@pytest.mark.parametrize("link", ["runs", "runs/r", "runs/r/run.yaml", "datasets/d", "datasets/d/items.csv"])
def test_a_dangling_link_is_named(files, link):
    (path := files.root / "data" / link).parent.mkdir(parents=True)
    path.symlink_to("gone")
    with pytest.raises(InputError, match=f"{link}: it is a link to gone"):
        (load_runs if link.startswith("runs") else load_items)(Project(files.root), "d")
