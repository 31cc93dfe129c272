"""Measured agreement in words."""

from rejudge.gate.length import LengthCheck


def describe_length_gap(check: LengthCheck | None) -> str | None:
    """Why the labels cannot tell a judge of quality from a judge of length, if they cannot."""
    if check is None or not check.is_thin:
        return None
    rare, count = min(("longer", check.longer), ("shorter", check.shorter), key=lambda side: side[1])
    why = (
        f"the {rare} output is the better one in {f'only {count}' if count else 'none'} of their items"
        if check.longer or check.shorter
        else "the outputs that they rank apart are equally long"
    )
    return f"Length: the labels cannot tell a judge of quality from a judge of length, since {why}."
