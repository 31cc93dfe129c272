"""A simulated judge for checklists and reasons, and what a call shows it."""

import re

from support.server import read_quality, truthful


def list_criteria(call):
    listed = call.user.rpartition("\n\nCRITERIA (")[2]
    return re.findall(r"^\d+\. (.*)$", listed, re.M)


def list_fields(call):
    """Each shown field as (label, text)."""
    sealed = re.findall(r"^([^\n]*):\n<field-(\w{16})[^>]*>(.*?)</field-\2>", call.user, re.S | re.M)
    return [(label, text) for label, _, text in sealed]


def reply_with(met, reason="Because."):
    return {"verdicts": [{"criterion": n, "reason": reason, "met": bool(one)} for n, one in enumerate(met, 1)]}


def reasoned(call):
    """Outputs state their quality, and a criterion that ends in a digit is met from that quality up."""
    keys = call.schema["properties"]
    if "verdicts" in keys:
        return reply_with(read_quality(call.shown[0]) >= int(text[-1]) for text in list_criteria(call))
    if "1" in keys and "reason" in keys["1"]["properties"]:
        return {n: scores | {"reason": f"On {call.shown[int(n) - 1]}."} for n, scores in truthful(call).items()}
    return ({"reason": "Because."} if "reason" in keys else {}) | truthful(call)
