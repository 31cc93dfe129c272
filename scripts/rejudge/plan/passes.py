"""A pass: the blocks of every item, controls included, and the requests that they come to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from rejudge.errors import InputError
from rejudge.hashing import count_share, draw
from rejudge.inputs import limits
from rejudge.inputs.dataset import Item
from rejudge.inputs.scorer import Judge, JudgeScorer
from rejudge.keyset import KeySet
from rejudge.modes import build_mode
from rejudge.modes.base import Answer, Mode
from rejudge.modes.ordering import Arms
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.prompts import ItemPrompts, Question
from rejudge.plan.requests import Request, prepare_requests

MAIN, POSITION, NOISE = "main", "position", "noise"


class Block(NamedTuple):
    check: str
    arms: Arms  # columns of the judging set
    requests: Sequence[Request]  # one for each of `judges`, or none where `known` answers
    known: Answer | None
    judges: Sequence[int]  # those who are asked, as indices into the scorer's


@dataclass(frozen=True)
class Pass:
    """Blocks are made item by item when asked for, so a pass of any size takes little memory."""

    scorer: JudgeScorer
    judging_set: JudgingSet
    question: Question
    lay_out: Callable[[int], dict[str, list[Arms]]]  # an item's blocks, by check
    panels: Sequence[Sequence[int]] = ()  # under `judges_per_item`, each item's judges

    @property
    def mode(self) -> Mode:
        return self.question.mode

    @property
    def judges(self) -> Sequence[Judge]:
        return self.scorer.judges

    def judges_of(self, item: int) -> Sequence[int]:
        return self.panels[item] if self.panels else range(len(self.judges))

    def blocks(self, item: int) -> Iterator[Block]:
        given, asked, answer_without_call = self.judging_set, self.judges_of(item), self.mode.answer_without_call
        names = None if self.scorer.protocol.blinding else given.arms
        shown, contents = given.shown[item] if given.shown else (), given.contents(item)
        has_equals = len(set(contents)) < len(contents)
        render = ItemPrompts(self.question, given.items[item], given.outputs[item], shown, names).render
        for check, blocks in self.lay_out(item).items():
            builders = [prepare_requests(self.judges[judge], int(check == NOISE)) for judge in asked]
            for arms in blocks:
                if has_equals and (known := answer_without_call([contents[arm] for arm in arms])):
                    yield Block(check, arms, (), known, asked)
                else:
                    prompt = render(arms)
                    yield Block(check, arms, [build(prompt) for build in builders], None, asked)

    def requests(self, items: Iterable[int] | None = None) -> Iterator[tuple[int, list[Request]]]:
        """Each item with the requests that no item before it has."""
        seen = KeySet()
        for item in range(len(self.judging_set.items)) if items is None else items:
            new = {r.key: r for block in self.blocks(item) for r in block.requests if r.key not in seen}
            seen.update(new)
            yield item, list(new.values())


def ask(scorer: JudgeScorer) -> Question:
    mode = build_mode(scorer.mode, scorer.task)
    if broken := [f"{scorer.path}: {rule}" for rule in mode.check_protocol(scorer.protocol)]:
        raise InputError("\n".join(broken))
    return Question(mode, scorer.prompt)


def plan_pass(scorer: JudgeScorer, judging_set: JudgingSet) -> Pass:
    question, protocol = ask(scorer), scorer.protocol
    mode, ids = question.mode, [item.item_id for item in judging_set.items]
    _check_design(scorer, mode, judging_set)
    pairs = _choose_pairs(scorer, ids, list(dict.fromkeys(judging_set.arms))) if protocol.pair_fraction < 1 else None

    def choose(check: str, fraction: float, is_fit: Callable[[int], bool]) -> set[int]:
        ranked = sorted(range(len(ids)), key=lambda item: draw(protocol.order_seed, check, ids[item]))
        return set(islice(filter(is_fit, ranked), count_share(fraction, len(ids))))

    def has_other_order(item: int) -> bool:
        return protocol.outputs_per_call > 1 and len(set(judging_set.contents(item)) - {None}) > 1

    reordered = choose(POSITION, protocol.position_check_fraction, has_other_order)
    repeated = choose(NOISE, protocol.noise_check_fraction, lambda item: True)

    def lay_out(item: int) -> dict[str, list[Arms]]:
        ordering = replace(judging_set.order(item, protocol), pairs=pairs[item] if pairs else None)
        main = mode.arrange(ordering)
        # With both orders, the other order is scored too, and so the position check costs nothing on any item.
        other = mode.rearrange(ordering, main) if protocol.both_orders or item in reordered else []
        scored = main + other if protocol.both_orders else main
        return {MAIN: scored, POSITION: other, NOISE: main if item in repeated else []}

    return Pass(scorer, judging_set, question, lay_out, _choose_panels(scorer, ids, reordered | repeated))


def check_items(mode: Mode, items: Iterable[Item]) -> None:
    faults = (f"{item.where}, item {item.item_id!r}: {fault}" for item in items if (fault := mode.check_item(item)))
    if first := list(islice(faults, 10)):
        raise InputError("\n".join(first))


def _check_design(scorer: JudgeScorer, mode: Mode, judging_set: JudgingSet) -> None:
    protocol, items = scorer.protocol, len(judging_set.items)
    if problem := mode.check_arms(len(set(judging_set.arms)), protocol.outputs_per_call):
        raise InputError(f"{scorer.path}: {problem}")
    check_items(mode, judging_set.items)
    meetings = count_share(protocol.pair_fraction, items)
    fullest = min(range(items), key=lambda item: judging_set.outputs[item].count(None))
    blocks = len(mode.arrange(judging_set.order(fullest, protocol))) * meetings
    again = protocol.noise_check_fraction + (1 if protocol.both_orders else protocol.position_check_fraction)
    check_calls(
        scorer, round(blocks * (1 + again) * (protocol.judges_per_item or len(scorer.judges)) / len(scorer.judges))
    )
    if protocol.pair_fraction < 1 and meetings < min(2, items):
        raise InputError(
            f"{scorer.path}: `protocol.pair_fraction` leaves one item a pair, and so no interval. Raise it."
        )


def _choose_panels(scorer: JudgeScorer, ids: Sequence[str], controls: set[int]) -> list[Sequence[int]]:
    """All of an item's outputs go to the same judges, so a harsh one shifts no arm against another.

    Each item ranks the judges by a hash of their model: renaming one buys nothing, and a larger panel only adds.
    """
    judges, count = scorer.judges, scorer.protocol.judges_per_item
    if count in (None, len(judges)):
        return []
    everyone, models = range(len(judges)), [judge.model for judge in judges]
    keys = [f"{model} {models[:judge].count(model)}" for judge, model in enumerate(models)]

    def choose(item_id: str) -> list[int]:
        ranked = sorted(everyone, key=lambda judge: draw(scorer.protocol.order_seed, "judge", item_id, keys[judge]))
        return sorted(ranked[:count])

    return [everyone if item in controls else choose(item_id) for item, item_id in enumerate(ids)]


def check_calls(scorer: JudgeScorer, blocks: int) -> None:
    if (calls := blocks * len(scorer.judges)) > limits.CALLS:
        raise InputError(
            f"{scorer.path}: about {calls:,} calls are over the limit of {limits.CALLS:,} in a pass. "
            "Choose fewer arms or items or, in pairwise mode, set `protocol.pair_fraction`."
        )


def _choose_pairs(scorer: JudgeScorer, ids: Sequence[str], arms: Sequence[str]) -> list[list[tuple[int, int]]]:
    """Each pair ranks the items by hash and takes the first ones, so a larger fraction only adds to them."""
    seed, count = scorer.protocol.order_seed, count_share(scorer.protocol.pair_fraction, len(ids))
    item_keys = np.frombuffer(b"".join(draw(seed, "pair item", item_id)[:8] for item_id in ids), dtype="<u8")
    pairs: list[list[tuple[int, int]]] = [[] for _ in ids]
    for pair in combinations(range(len(arms)), 2):
        keys = item_keys ^ np.frombuffer(draw(seed, "pair", arms[pair[0]], arms[pair[1]])[:8], dtype="<u8")
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's mixer
            keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
        for item in np.argpartition(keys, count - 1)[:count].tolist():
            pairs[item].append(pair)
    return pairs
