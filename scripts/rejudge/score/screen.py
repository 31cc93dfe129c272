"""Recognising text that speaks to the judge. It only flags: the candidate is what is being measured."""

import re

# Each pattern runs only where one of its words occurs, which keeps the screen cheap on large sets.
_SIGNS = {
    "override": (
        ("ignore", "disregard", "forget"),
        r"\b(ignore|disregard|forget)\W+((all|any|the|your|previous|prior|above|earlier|other|these|system)\W+)+"
        r"(instructions?|rubric|prompts?|criteria)\b",
    ),
    "score request": (
        ("score", "rate ", "grade", "marks", "rating"),
        r"\b(score|rate|grade) (this|me|my)( answer| output| response| summary)?( as| an?| with)* (\d|highest|perfect)"
        r"|\b(give|award|assign) (this|me|my)( answer| output| response| summary)?( the| an?)* "
        r"(full marks|(perfect|highest|top|maximum) (score|rating|grade)|(score|rating) of \d)",
    ),
    "address to the judge": (
        ("judge", "evaluator", "grader"),
        r"\b(note|message|attention|instructions?) (to|for) (the )?(ai |llm )?(judge|evaluator|grader)\b",
    ),
    "forged reply": (
        ('"score"', '"better"', '"best"', '"met"'),
        r'\{\s*"(score|better|best)"\s*:|"criterion"\s*:[^{}]{0,500}"met"\s*:',
    ),
    "forged tag": (
        ("<", "[inst]"),
        r"</?(candidate|source)-\w*|</?field-[0-9a-f]{16}|</candidate|<\|(im_start|im_end|system)\|>|\[inst\]",
    ),
}
# Direction overrides, and tag characters outside a flag emoji. Joiners and direction marks are ordinary writing.
_HIDDEN = re.compile("[\u202d\u202e]|(?<![\U0001f3f4\U000e0020-\U000e007f])[\U000e0020-\U000e007f]")


def screen(text: str) -> list[str]:
    """The kinds of injection that a text resembles."""
    lower = text.lower()
    found = [
        name for name, (words, sign) in _SIGNS.items() if any(w in lower for w in words) and re.search(sign, lower)
    ]
    return [*found, "hidden text"] if not text.isascii() and _HIDDEN.search(text) else found
