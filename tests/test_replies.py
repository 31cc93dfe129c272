"""The reply parser."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rejudge.errors import SchemaViolationError
from rejudge.inputs.task import build_task
from rejudge.modes import build_mode
from rejudge.modes.replies import parse_reply
from support.mutations import mutated
from support.study import RUBRIC

MODES = {name: build_mode(name, build_task({"dimensions": ["q"]})) for name in ("grade", "pick", "pairwise")}
MODES["rubric"] = build_mode("grade", build_task({"rubric": RUBRIC}))
GOOD = {
    "grade": ('{"1": {"q": 4}, "2": {"q": 1}}', ((4,), (1,))),
    "pick": ('{"best": [1, 2]}', ((0.5,), (0.5,))),
    "pairwise": ('{"better": 2}', ((0,), (1,))),
    "rubric": ('{"score": 3, "reason": "has {braces}, ``` and </think> {}", "evidence": ["a"]}', ((3,),)),
}


def parse(mode, text, finish="stop"):
    return parse_reply(MODES[mode], text, finish, 1 if mode == "rubric" else 2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "wrapping",
    [
        "%s",
        " %s\n",
        "```json\n%s\n```",
        "```%s```",
        '<think>draft {"better": 1}</think>%s',
        "hm {}\n</think>\n```json\n%s\n```",
        "Here is my {short} verdict: %s. I hope that helps",
        "%s<|eot_id|>",
        '<|channel|>analysis<|message|>or {"a": <|end|><|start|>assistant<|channel|>final<|message|>%s<|return|>',
        '[THINK]{"better": 1}[/THINK]%s',
        '%s<think>or {"better": 1}</think>',
    ],
)
def test_prose_markers_or_thinking_around_one_object_parses(mode, wrapping):
    assert parse(mode, wrapping % GOOD[mode][0]).values == GOOD[mode][1]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "wrapping",
    [
        *("%s{}", '{"better": 1} or %s', '{"draft": %s, "final": ', "[%s]", "%.0s4", "%.0sI say 4", "%.0snull", "%.0s"),
        *("<think>%s", "<think>%s</think>", "%s</think>No.", "<|channel|>analysis<|message|>%s<|end|>"),
    ],
)
def test_nothing_is_mined_from_anything_else(mode, wrapping):
    with pytest.raises(SchemaViolationError, match="not JSON"):
        parse(mode, wrapping % GOOD[mode][0])


@pytest.mark.parametrize(
    ("mode", "text", "cause"),
    [
        *((mode, "{}", "wrong") for mode in MODES),
        ("grade", '{"1": {"q": 4}}', "wrong count"),
        ("grade", '{"1": {"q": 4}, "2": {"q": 4}, "3": {"q": 4}}', "wrong count"),
        ("grade", '{"1": {"q": 4}, "2": {"r": 4}}', "wrong keys"),
        ("grade", '{"1": {"q": 4}, "2": {"q": 4, "q": 5}}', "not JSON"),
        ("grade", '{"1": {"q": 4}, "2": {"q": NaN}}', "not JSON"),
        *(
            ("grade", f'{{"1": {{"q": 4}}, "2": {{"q": {v}}}}}', "off the scale")
            for v in ("0", "6", "3.5", "true", "null", '"four"', "1e999")
        ),
        *(("pick", f'{{"best": {best}}}', "wrong count") for best in ("[]", "[1, 1]", "1")),
        *(("pick", f'{{"best": {best}}}', "off the scale") for best in ("[3]", "[true]", "[[1]]")),
        *(
            ("pairwise", f'{{"better": {better}}}', "off the scale")
            for better in ("0", "true", "null", '"both"', "[1]")
        ),
        ("rubric", '{"score": 9, "reason": "r", "evidence": ["e"]}', "off the scale"),
        ("rubric", '{"score": 3, "reason": " ", "evidence": ["e"]}', "no reason"),
        ("rubric", '{"score": 3, "reason": "r", "evidence": []}', "no evidence"),
        ("rubric", '{"score": 3, "reason": "r", "evidence": "e"}', "no evidence"),
    ],
)
def test_a_wrong_reply_has_a_cause(mode, text, cause):
    with pytest.raises(SchemaViolationError, match=cause):
        parse(mode, text)


def test_the_reasoning_field_is_read_only_if_the_reply_is_empty_and_it_ends_in_the_verdict():
    def read(text, reasoning):
        return parse_reply(MODES["pairwise"], text, "stop", 2, reasoning).values[0][0]

    assert read(" ", '{"better": 1}') == read("", 'So:\n```json\n{"better": 1}\n```') == 1
    assert read('{"better": 2}', '{"better": 1}') == read('{"better": 2} So: {"better": 2}', "") == 0
    for text, reasoning in (("No.", '{"better": 1}'), ("", 'Maybe {"better": 1}, but wait')):
        with pytest.raises(SchemaViolationError, match="not JSON"):
            read(text, reasoning)


def test_a_pair_s_number_may_be_text_and_its_tie_any_case():
    assert [parse("pairwise", f'{{"better": {b}}}').values[0][0] for b in ('"1"', '"2"', '"Tie"')] == [1, 0, 0.5]


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        ("length", "truncated"),
        ("max_tokens", "truncated"),
        ("content_filter: PROHIBITED_CONTENT", "refused"),
        ("schema_enforcement_failed", "discarded"),
    ],
)
def test_a_reply_that_did_not_end_well_never_counts(finish, cause):
    with pytest.raises(SchemaViolationError, match=cause):
        parse("pick", GOOD["pick"][0], finish)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 6) | st.floats() | st.sampled_from(["tie", "1", ""]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["1", "2", "q", "best", "better"]), inner)
    ),
)


@pytest.mark.parametrize("mode", MODES)
def test_any_reply_gives_values_that_it_holds_or_a_cause(mode, long):
    @settings(max_examples=5000 if long else 300)
    @given(st.text() | JSON.map(json.dumps) | mutated(GOOD[mode][0]) | st.just("[" * 100_000))
    def check(text):
        try:
            values = [value for (value,) in parse(mode, text).values]
        except SchemaViolationError as error:
            assert error.cause
        else:
            assert (
                sum(values) == 1
                if mode in ("pick", "pairwise")
                else all(1 <= v <= 5 and str(v) in text for v in values)
            )

    check()
