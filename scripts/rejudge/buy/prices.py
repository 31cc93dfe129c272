"""What a call will probably cost, can cost at worst, and did cost."""

import re
from math import ceil

from rejudge.errors import InputError
from rejudge.inputs.config import Provider
from rejudge.inputs.scorer import Judge
from rejudge.plan.prompts import Prompt

Rates = dict[str, float]  # USD per million tokens: input, cache_read, cache_write, output
Usage = dict[str, int]  # tokens under the same keys; `input` includes the cached ones

_OVERHEAD_TOKENS = 200  # what a provider wraps around the messages


def caches_explicitly(provider: Provider, model: str) -> bool:
    """Whether a prefix is cached only when marked, and writing it costs extra: Claude, and GPT from 5.6."""
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?(?!\d*b)", model)
    from_5_6 = bool(version and (5, 6) <= (int(version[1]), int(version[2] or 0)) < (30, 0))
    return provider.api == "anthropic" or (provider.api == "openai" and from_5_6)


def charge(usage: Usage, rates: Rates) -> float:
    plain = max(usage["input"] - usage["cache_read"] - usage["cache_write"], 0)
    return round(sum([rates[kind] * tokens for kind, tokens in (usage | {"input": plain}).items()]) / 1e6, 12)


class Tariff:
    """One judge's prices. An unknown price is refused, never taken as zero."""

    def __init__(self, judge: Judge, provider: Provider, batch: bool = False) -> None:
        self.judge, self.provider = judge, provider
        self.batch = batch and provider.batch
        self._bytes_per_token = 2.7 if "claude" in judge.model else 4
        self._rates: dict[int, Rates] = {}
        self.cacheable_tokens = 4096 if "haiku-4" in judge.model else 512 if "claude" in judge.model else 1024

    def estimate_tokens(self, size: int) -> int:
        return ceil(size / self._bytes_per_token)

    def find_worst(self, prompt: Prompt) -> float:
        """A token for every byte, all at the dearest input rate, and a reply that fills the limit."""
        tokens = prompt.total_bytes + _OVERHEAD_TOKENS
        rates = self.rates(tokens)
        return (tokens * max(rates["input"], rates["cache_write"]) + self.judge.max_tokens * rates["output"]) / 1e6

    def rates(self, input_tokens: int) -> Rates:
        """Long inputs can be dearer. Every such tier starts at a whole thousand."""
        if (thousands := -(-input_tokens // 1000)) not in self._rates:
            self._rates[thousands] = self._state_rates() or self._look_up_rates(max(thousands, 1) * 1000)
        return self._rates[thousands]

    def _state_rates(self) -> Rates | None:
        price = self.judge.price or ({"input": 0, "output": 0} if self.provider.api == "fake" else None)
        if price is None:
            return None
        # Unstated cache rates are the dearest that the vendors ask.
        read, write = (0.1, 1.25) if caches_explicitly(self.provider, self.judge.model) else (1, 1)
        rates = {"cache_read": price["input"] * read, "cache_write": price["input"] * write, **price}
        return {kind: round(rate * (0.5 if self.batch else 1.0), 9) for kind, rate in rates.items()}

    def _look_up_rates(self, input_tokens: int) -> Rates:
        import genai_prices

        for seller in [self.provider.prices] if self.provider.prices else [self.provider.name, self.provider.api]:
            try:
                listed = genai_prices.calc_price(
                    genai_prices.Usage(input_tokens=input_tokens),
                    self.judge.model,
                    provider_id=seller,
                    price_context={"processing": "batch"} if self.batch else None,
                ).model_price
            except LookupError:
                continue
            found = {kind: getattr(listed, f"{kind}_mtok") for kind in ("input", "cache_read", "cache_write", "output")}
            if found["input"] is not None and found["output"] is not None:
                return {kind: _at_tier(found["input"] if p is None else p, input_tokens) for kind, p in found.items()}
        raise InputError(
            f"judge `{self.judge.name}`: no price is known for `{self.judge.model}` at `{self.provider.name}`, "
            "so no cap could be held. Check the name, or give the judge `price: {input: ..., output: ...}` "
            "in USD per million tokens (0 for a server of your own)."
        )


def _at_tier(price: object, input_tokens: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if input_tokens > tier.start]
    return float(str(reached[-1] if reached else getattr(price, "base", price)))
