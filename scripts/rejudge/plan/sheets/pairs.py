"""A sample of an item's pairs of arms, for when people cannot rate them all.

Every opponent of an arm is as likely as any other, so the share that it wins of its sampled pairs estimates its win
rate against all of them. Nothing here looks at a text or a score. Pairs are only ever added, so no rating is wasted.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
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
            own += [pair_up(arm, other) for other in opponents]
        known.append(arm)
    return replace(sample, pairs=pairs, paired_arms=known)


def draw_pairs(
    sample: Sample, arms: Sequence[str], judged: Mapping[str, Collection[Pair]], total: int, seed: int
) -> Sample:
    """Bring the items of `judged` up to `total` pairs between them, and one each at least. The arms take turns.

    Where judges are asked only some of an item's pairs, those come first: the others could not test them.
    """
    sample = admit_arms(sample, arms, seed)
    pairs = {item_id: list(own) for item_id, own in sample.pairs.items()}
    turns = Counter(arm for own in pairs.values() for pair in own for arm in pair)
    missing = total - sum(len(pairs.get(item_id, ())) for item_id in judged)
    for size in range(1, comb(len(arms), 2) + 1):
        for item_id, asked in judged.items():
            if len(own := pairs.setdefault(item_id, [])) >= size or (own and missing <= 0):
                continue
            ranked = sorted(arms, key=lambda arm: (turns[arm], draw(seed, "pair", item_id, str(size), arm)))
            if pair := _choose_pair(own, ranked, asked):
                own.append(pair)
                turns.update(pair)
                missing -= 1
        if missing <= 0:
            break
    return replace(sample, pairs=pairs, paired_arms=sample.paired_arms or sorted(arms))


def _choose_pair(taken: Sequence[Pair], ranked: Sequence[str], asked: Collection[Pair]) -> Pair | None:
    """An arm's second pair on one item tells less than its first on another, so those with the fewest go first."""
    here = Counter(arm for pair in taken for arm in pair)
    first, *others = sorted(ranked, key=here.__getitem__)
    others.sort(key=lambda other: (here[other], pair_up(first, other) not in asked))
    return next((pair for other in others if (pair := pair_up(first, other)) not in taken), None)


def pair_up(one: str, other: str) -> Pair:
    return min(one, other), max(one, other)
