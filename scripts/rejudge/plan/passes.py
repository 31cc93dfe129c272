"""A pass: the blocks of every item, controls included, and the requests that they come to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rejudge.errors import InputError
from rejudge.hashing import count_share, draw
from rejudge.inputs import limits
from rejudge.inputs.scorer import Judge, JudgeScorer
from rejudge.modes import build_mode
from rejudge.modes.base import Answer, Mode
from rejudge.modes.seating import Arms, Seating
from rejudge.plan.judging_set import JudgingSet
from rejudge.plan.prompts import Question, Sheet
from rejudge.plan.requests import Request, build_request

MAIN, POSITION, NOISE = "main", "position", "noise"


class Block(NamedTuple):
    check: str
    arms: Arms
    requests: Sequence[Request]  # one per judge, or none where `known` answers
    known: Answer | None


@dataclass(frozen=True)
class Pass:
    """Blocks are made item by item when asked for, so a pass of any size takes little memory."""

    scorer: JudgeScorer
    judging_set: JudgingSet
    question: Question
    lay_out: Callable[[int], dict[str, list[Arms]]]  # an item's blocks, by check

    @property
    def mode(self) -> Mode:
        return self.question.mode

    @property
    def judges(self) -> Sequence[Judge]:
        return self.scorer.judges

    def blocks(self, item: int) -> Iterator[Block]:
        texts = self.judging_set.outputs[item]
        names = None if self.scorer.protocol.blinding else self.judging_set.arms
        sheet = Sheet(self.question, self.judging_set.items[item].source, texts, names)
        for check, blocks in self.lay_out(item).items():
            for arms in blocks:
                prompt = sheet.render(arms)
                known = self.mode.answer_without_call(prompt.shown)
                judges = () if known else self.scorer.judges
                yield Block(check, arms, [build_request(judge, prompt, int(check == NOISE)) for judge in judges], known)

    def requests(self, items: Iterable[int] | None = None) -> Iterator[tuple[int, list[Request]]]:
        """Each item with the requests that no item before it has."""
        seen: set[str] = set()
        for item in range(len(self.judging_set.items)) if items is None else items:
            new = {r.key: r for block in self.blocks(item) for r in block.requests if r.key not in seen}
            seen.update(new)
            yield item, list(new.values())


def ask(scorer: JudgeScorer) -> Question:
    return Question(build_mode(scorer.mode, scorer.task), scorer.prompt)


def plan_pass(scorer: JudgeScorer, judging_set: JudgingSet) -> Pass:
    question, protocol, arms = ask(scorer), scorer.protocol, judging_set.arms
    mode = question.mode
    if problem := mode.check_arms(len(arms), protocol.outputs_per_call):
        raise InputError(f"{scorer.path}: {problem}")
    ids = [item.item_id for item in judging_set.items]
    everyone = range(len(arms))
    blocks = len(mode.arrange(Seating(ids[0], arms, judging_set.outputs[0], everyone, protocol)))
    checked = 1 + protocol.position_check_fraction + protocol.noise_check_fraction
    check_calls(scorer, round(blocks * count_share(protocol.pair_fraction, len(ids)) * checked))
    if protocol.pair_fraction < 1 and count_share(protocol.pair_fraction, len(ids)) < min(2, len(ids)):
        raise InputError(
            f"{scorer.path}: `protocol.pair_fraction` leaves one item a pair, and so no interval. Raise it."
        )
    pairs = _choose_pairs(scorer, ids, arms) if protocol.pair_fraction < 1 else None

    def choose(check: str, fraction: float, among: Iterable[int]) -> set[int]:
        ranked = sorted(among, key=lambda item: draw(protocol.order_seed, check, ids[item]))
        return set(ranked[: count_share(fraction, len(ids))])

    has_other_order = (n for n, texts in enumerate(judging_set.outputs) if any(text != texts[0] for text in texts))
    reordered = choose(POSITION, protocol.position_check_fraction, has_other_order)
    repeated = choose(NOISE, protocol.noise_check_fraction, range(len(ids)))

    def lay_out(item: int) -> dict[str, list[Arms]]:
        seating = Seating(
            ids[item], arms, judging_set.outputs[item], everyone, protocol, pairs[item] if pairs else None
        )
        main = mode.arrange(seating)
        return {
            MAIN: main,
            POSITION: mode.rearrange(seating, main) if item in reordered else [],
            NOISE: main if item in repeated else [],
        }

    return Pass(scorer, judging_set, question, lay_out)


def check_calls(scorer: JudgeScorer, blocks: int) -> None:
    if (calls := blocks * len(scorer.judges)) > limits.CALLS:
        raise InputError(
            f"{scorer.path}: about {calls:,} calls are over the limit of {limits.CALLS:,} in a pass. "
            "Choose fewer arms or items or, in pairwise mode, set `protocol.pair_fraction`."
        )


def _choose_pairs(scorer: JudgeScorer, ids: Sequence[str], arms: Sequence[str]) -> list[list[Arms]]:
    """Each pair ranks the items by hash and takes the first ones, so a larger fraction only adds to them."""
    seed, count = scorer.protocol.order_seed, count_share(scorer.protocol.pair_fraction, len(ids))
    item_keys = np.frombuffer(b"".join(draw(seed, "pair item", item_id)[:8] for item_id in ids), dtype="<u8")
    pairs: list[list[Arms]] = [[] for _ in ids]
    for pair in combinations(range(len(arms)), 2):
        keys = item_keys ^ np.frombuffer(draw(seed, "pair", arms[pair[0]], arms[pair[1]])[:8], dtype="<u8")
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's mixer
            keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
        for item in np.argpartition(keys, count - 1)[:count].tolist():
            pairs[item].append(pair)
    return pairs
