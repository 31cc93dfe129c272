"""Good input with a few things done to it."""

from hypothesis import strategies as st

_PIECES = [
    *"{}[]\",:;'\n\r\t -#&*!|>%@`\\0179.\0\ufeff\x1bé",
    "null",
    "true",
    "NaN",
    "1e999",
    "\\ud83d",
    "<<: ",
    "&a ",
    "*a",
    "!!python/none ",
]


@st.composite
def mutated(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = min(start + draw(st.sampled_from([0, 0, 1, 1, 3, 12])), len(text))
        text = text[:start] + draw(st.sampled_from(["", text[start:end] * 2, *_PIECES])) + text[end:]
    return text
