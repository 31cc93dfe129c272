"""A sample of an item's pairs of arms, for when people cannot rate them all.

Every opponent of an arm is as likely as any other, so the share that it wins of its sampled pairs estimates its win
rate against all of them. Nothing here looks at a text or a score. Pairs are only ever added, so no rating is wasted.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import comb

from rejudge.hashing import draw
from rejudge.plan.sheets.sample import Pair, Sample


def admit_arms(sample: Sample, arms: Sequence[str], seed: int) -> Sample:
    """Give each new arm as many pairs as the others have. More would make it everybody's commonest opponent."""
    if not sample.pairs:
        return sample
    known, pairs = list(sample.paired_arms), {item_id: list(own) for item_id, own in sample.pairs.items()}
    for arm in sorted(set(arms) - set(known)):
        met: Counter[str] = Counter()
        due = 0.5
        for item_id, own in pairs.items():
            count, due = divmod(due + len(own) * len(known) / comb(len(known), 2), 1)
            ranked = sorted(known, key=lambda other: (met[other], draw(seed, "opponent", item_id, arm, other)))
            met.update(opponents := ranked[: int(count)])
            own += [_pair(arm, other) for other in opponents]
        known.append(arm)
    return replace(sample, pairs=pairs, paired_arms=known)


def draw_pairs(sample: Sample, arms: Sequence[str], item_ids: Sequence[str], total: int, seed: int) -> Sample:
    """Bring these items up to `total` pairs between them, and one each at least. The arms take turns."""
    sample = admit_arms(sample, arms, seed)
    pairs = {item_id: list(own) for item_id, own in sample.pairs.items()}
    turns = Counter(arm for own in pairs.values() for pair in own for arm in pair)
    missing = total - sum(len(pairs.get(item_id, ())) for item_id in item_ids)
    for size in range(1, comb(len(arms), 2) + 1):
        for item_id in item_ids:
            is_due = len(own := pairs.setdefault(item_id, [])) < size and (missing > 0 or not own)
            if is_due and (pair := _choose_pair(own, arms, turns, seed, item_id)):
                own.append(pair)
                turns.update(pair)
                missing -= 1
        if missing <= 0:
            break
    return replace(sample, pairs=pairs, paired_arms=sample.paired_arms or sorted(arms))


def _choose_pair(
    taken: Sequence[Pair], arms: Sequence[str], turns: Counter[str], seed: int, item_id: str
) -> Pair | None:
    """An arm's second pair on one item tells less than its first on another, so those with the fewest go first."""
    here, place = Counter(arm for pair in taken for arm in pair), str(len(taken))
    first, *others = sorted(arms, key=lambda arm: (here[arm], turns[arm], draw(seed, "pair", item_id, place, arm)))
    return next((pair for other in others if (pair := _pair(first, other)) not in taken), None)


def _pair(one: str, other: str) -> Pair:
    return min(one, other), max(one, other)
