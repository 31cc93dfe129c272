"""Which items are independent of each other."""

from rejudge.hashing import hash_value
from rejudge.plan.judging_set import JudgingSet


def name_groups(judging_set: JudgingSet) -> list[str | None]:
    """Each item's `group`. Copies of one item, with the same outputs, are given the first one's id as theirs.

    A file that repeats its rows holds no more evidence than before, but ten copies of each would make the intervals
    a third as wide and separate equal arms most of the time.
    """
    sources: dict[str, list[int]] = {}
    for place, item in enumerate(judging_set.items):
        if item.group is None:
            sources.setdefault(item.source, []).append(place)
    names = [item.group for item in judging_set.items]
    for places in (places for places in sources.values() if len(places) > 1):
        first: dict[str, int] = {}
        for place in places:
            if (original := first.setdefault(_hash_content(judging_set, place), place)) != place:
                names[place] = names[original] = judging_set.items[original].item_id
    return names


def _hash_content(judging_set: JudgingSet, place: int) -> str:
    """All that a score can depend on: what a judge sees or, for a code scorer, every field."""
    item = judging_set.items[place]
    if judging_set.task:
        return hash_value([judging_set.hash_item(item), judging_set.contents(place)], 32)
    own = judging_set.fields[place] if judging_set.fields else ()
    return hash_value([repr([item.references, item.fields, own]), judging_set.outputs[place]], 32)
