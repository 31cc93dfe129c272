"""What a pass would buy and cost. It needs no key and no SDK."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from rejudge.buy.drift import LOOKS
from rejudge.buy.health import count_most_raised
from rejudge.buy.ledger import Ledger
from rejudge.buy.orders import Order, build_tariffs, place_orders, raise_limit
from rejudge.buy.prices import Tariff, charge
from rejudge.buy.probe import probe_doubtful
from rejudge.buy.providers.base import NO_TOKENS
from rejudge.buy.reply_sizes import ReplySizes
from rejudge.buy.samples import draw_samples
from rejudge.display import format_table, format_usd
from rejudge.errors import InputError, StoreError
from rejudge.inputs.config import Config
from rejudge.inputs.scorer import Judge
from rejudge.keyset import KeySet
from rejudge.plan.passes import Pass
from rejudge.plan.requests import Request
from rejudge.store.answers import read_answer
from rejudge.store.verdicts import Store

_NAMED = 20


@dataclass
class Line:
    """One judge's row. Calls that a batch holds, or an earlier scorer buys, are neither stored nor to buy."""

    calls: int = 0
    stored: int = 0
    to_buy: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    expected_usd: float = 0
    worst_usd: float = 0


@dataclass
class Preview:
    lines: dict[str, Line]
    retries: dict[str, int] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # the first few, in words
    notes: list[str] = field(default_factory=list)
    dearest_usd: float = 0

    @property
    def unstored(self) -> dict[str, int]:
        """The calls that have no verdict yet, by judge, for those that have any."""
        return {name: line.calls - line.stored for name, line in self.lines.items() if line.stored < line.calls}

    def refuse_missing(self, plan: Pass) -> None:
        if self.missing:
            count = sum(self.unstored.values())
            head = f"{plan.scorer.path}: `no_calls` is set, and {count:,} verdicts are missing, among them:"
            raise StoreError("\n  ".join([head, *self.missing]) + "\nFetch them from git, or buy them without it.")


def preview_pass(
    plan: Pass, config: Config, ledger: Ledger, bought_before: KeySet, items: Sequence[int] | None = None
) -> Preview:
    """`bought_before` holds what earlier scorers of this invocation buy, and gains what this one does."""
    store, tariffs = ledger.store, build_tariffs(plan.judges, config, plan.scorer.path)
    preview = Preview({judge.name: Line() for judge in plan.judges})
    replies = ReplySizes(store)
    sizes: dict[Judge, list[int]] = {judge: [] for judge in plan.judges}  # of the prompts to buy, in bytes
    doubtful = 0.0
    in_batches = shared = 0
    for item, requests in plan.requests(items):
        unstored = _count_stored(preview, requests, replies, config.retry_unparsed)
        if ledger.lost or ledger.holds:
            doubtful += sum(_find_doubtful(ledger, request.key) for request in requests)
        if config.no_calls:  # nothing will be bought, so no price is needed
            absent = [request for request in unstored if request.key not in store][: _NAMED - len(preview.missing)]
            item_id = plan.judging_set.items[item].item_id
            preview.missing += [f"item {item_id}, judge {request.judge.name}: {request.key}" for request in absent]
            continue
        for order in place_orders(unstored, store, tariffs, preview.retries, config.prompt_cache):
            if ledger.is_in_batch(order.request.key):
                in_batches += 1
            elif order.request.key in bought_before:
                shared += 1
            else:
                bought_before.add(order.request.key)
                _add_order(preview, order, replies.estimate(order.request))
                sizes[order.request.judge].append(order.request.prompt.total_bytes)
    check_judges(plan, config, [judge for judge in plan.judges if preview.lines[judge.name].to_buy])
    counts = {"wait in open batches": in_batches, "are shared with a scorer above, and bought once": shared}
    preview.notes += [f"{count:,} calls {what}." for what, count in counts.items() if count]
    for judge, tariff in tariffs.items():
        _add_raised_limits(preview.lines[judge.name], tariff, sizes[judge], config.shards)
    _add_probes(preview, plan, store, tariffs)
    preview.notes += [*_describe_thinking(replies.guessed), *_describe_money(plan, preview, ledger, doubtful)]
    return preview


def _count_stored(preview: Preview, requests: Sequence[Request], replies: ReplySizes, retry: bool) -> list[Request]:
    """Returns those that have no verdict or, with `retry`, none that parses."""
    unstored = []
    for request in requests:
        line = preview.lines[request.judge.name]
        line.calls += 1
        if request.key not in replies.store:
            unstored.append(request)
        elif retry and not (reading := read_answer(replies.store, request)).answer:
            preview.retries[request.key] = reading.verdict.attempt + 1
            unstored.append(request)
        else:
            line.stored += 1
            replies.note(request)
    return unstored


def _add_raised_limits(line: Line, tariff: Tariff, sizes: Sequence[int], shards: int) -> None:
    """At worst the longest prompts are cut off, and asked again live. Batches count a pass's stored replies too."""
    live, limit = Tariff(tariff.judge, tariff.provider), raise_limit(tariff.judge.max_tokens)
    if limit > tariff.judge.max_tokens:
        longest = nlargest(count_most_raised(line.calls if tariff.batch else line.to_buy, shards), sizes)
        line.worst_usd += sum(live.find_worst(size, limit) for size in longest)


def _add_probes(preview: Preview, plan: Pass, store: Store, tariffs: Mapping[Judge, Tariff]) -> None:
    adding = [judge for judge in plan.judges if preview.lines[judge.name].to_buy]
    for judge, samples in draw_samples(plan, store, adding).items():
        probe = probe_doubtful(store, Tariff(judge, tariffs[judge].provider), samples)
        if probe and (orders := probe.list_orders()):
            usages = [sample.verdict.usage or {"output": judge.max_tokens} for sample in probe.samples]
            before = preview.lines[judge.name].expected_usd
            for order in orders:
                _add_order(preview, order, sum(usage["output"] for usage in usages) // len(usages))
            preview.lines[judge.name].calls += len(orders)
            preview.lines[judge.name].worst_usd += sum(o.worst_usd for o in probe.list_orders(LOOKS[-1])[len(orders) :])
            preview.notes.append(
                f"judge `{judge.name}` is probed first, because {probe.reason}: {len(orders)} of its calls to buy "
                f"({format_usd(preview.lines[judge.name].expected_usd - before)}) ask stored requests again."
                + (f" An unclear result takes up to {len(probe.samples)}." if len(probe.samples) > LOOKS[0] else "")
            )


def _describe_thinking(guessed: Mapping[Judge, int]) -> Iterator[str]:
    for judge, tokens in guessed.items():
        tight = f" `max_tokens: {judge.max_tokens}` may be too low for that." if judge.max_tokens < 1024 else ""
        yield (
            f"judge `{judge.name}` may think before it answers, so {tokens:,} tokens a call are allowed for reasoning "
            f"until replies are stored.{tight} `rejudge doctor` shows whether it does."
        )


def _add_order(preview: Preview, order: Order, output_tokens: int) -> None:
    tariff, prompt, line = order.tariff, order.request.prompt, preview.lines[order.request.judge.name]
    usage = NO_TOKENS | {"input": tariff.estimate_tokens(prompt.total_bytes), "output": output_tokens}
    if order.cache and (prefix := tariff.estimate_tokens(prompt.prefix_bytes)) >= tariff.cacheable_tokens:
        usage["cache_read" if order.leader else "cache_write"] = prefix
    line.to_buy += 1
    line.input_tokens += usage["input"]
    line.output_tokens += output_tokens
    line.expected_usd += charge(usage, tariff.rates(usage["input"]))
    line.worst_usd += order.worst_usd
    preview.dearest_usd = max(preview.dearest_usd, order.worst_usd)


def check_judges(plan: Pass, config: Config, judges: Iterable[Judge]) -> None:
    """Refuse an unknown provider or price, or a setting that would fail every call of these judges."""
    for tariff in build_tariffs(judges, config, plan.scorer.path).values():
        tariff.rates(0)
        if tariff.provider.api == "anthropic" and tariff.provider.is_vendor and tariff.judge.temperature is not None:
            raise InputError(
                f"{plan.scorer.path}: Anthropic takes no `temperature`. Remove it from `{tariff.judge.name}`."
            )


def _find_doubtful(ledger: Ledger, key: str) -> float:
    held = ledger.holds[key].usd if key in ledger.holds and key not in ledger.store else 0
    return ledger.lost.get(key, 0) + held


def _describe_money(plan: Pass, preview: Preview, ledger: Ledger, doubtful: float) -> list[str]:
    notes = []
    if doubtful:
        notes.append(f"The ledger has {format_usd(doubtful)} reserved, or on failed calls that may have been billed.")
    total, protocol = sum_lines(list(preview.lines.values())), plan.scorer.protocol
    if plan.scorer.cost_cap_usd is not None and total.to_buy:
        ledger.watch(request.key for _, requests in plan.requests() for request in requests)
        notes += warn_of_cap("cost_cap_usd", plan.scorer.cost_cap_usd, ledger.watched_usd, total, preview.dearest_usd)
    if "pair_fraction" in plan.mode.own_settings and protocol.pair_fraction == 1 and total.to_buy >= 5000:
        notes.append(
            f"`protocol.pair_fraction: 0.25` would save about {total.to_buy * 3 // 4:,} calls and "
            f"{format_usd(total.expected_usd * 0.75)}. The error of the win rates can be up to double."
        )
    return notes


def sum_lines(lines: Sequence[Line]) -> Line:
    return Line(*map(sum, zip(*(vars(line).values() for line in lines), strict=True)))


def warn_of_cap(name: str, cap: float, used: float, total: Line, dearest_usd: float) -> list[str]:
    limit = f"the cap {name} = {format_usd(cap)}" + (f", of which {format_usd(used)} is used," if used else "")
    if total.worst_usd == 0 or used + total.worst_usd <= cap:
        return []
    if used + total.expected_usd + dearest_usd > cap:
        return [f"WARNING: {limit} will stop this pass: it is expected to cost {format_usd(total.expected_usd)}."]
    return [f"{limit.replace('the', 'The', 1)} covers the expected cost, but may stop the pass if replies run long."]


def format_previews(previews: Sequence[tuple[str, Preview]], config: Config, in_batches_usd: float) -> str:
    rows = [(scorer, judge, line) for scorer, preview in previews for judge, line in preview.lines.items()]
    total = sum_lines([line for _, _, line in rows])
    table = format_table(
        ("scorer", "judge", "calls", "stored", "to buy", "tokens in", "tokens out", "expected cost", "worst cost"),
        [
            (
                *names,
                *(f"{n:,}" for n in list(vars(line).values())[:5]),
                *map(format_usd, (line.expected_usd, line.worst_usd)),
            )
            for *names, line in [*rows, ("total", "", total)]
        ],
        "llrrrrrrr",
    )
    dearest = max(preview.dearest_usd for _, preview in previews)
    notes = [f"{scorer}: {note}" for scorer, preview in previews for note in preview.notes]
    notes += filter(None, [config.cap_note])
    return "\n".join([table, *notes, *warn_of_cap("max_cost_usd", config.max_cost_usd, in_batches_usd, total, dearest)])
