"""What a call will probably cost, can cost at worst, and did cost."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from math import ceil
from typing import Any

from rejudge.errors import InputError
from rejudge.inputs.providers import Provider
from rejudge.inputs.scorer import Judge

Rates = dict[str, float]  # USD per million tokens: input, cache_read, cache_write, output
Usage = dict[str, int]  # tokens under the same keys; `input` includes the cached ones

_KINDS = ("input", "cache_read", "cache_write", "output")
_OVERHEAD_TOKENS = 200  # what a provider wraps around the messages
_PERIOD = 1800  # seconds; prices that follow the clock change on the half hour
_PERIODS_A_WEEK = 7 * 48


def find_cache_mark(provider: Provider, model: str) -> str | None:
    """The field that marks a prefix, where it is cached only when marked and writing it costs extra."""
    if provider.protocol == "anthropic" or ("claude" in model and provider.is_service("openrouter")):
        return "cache_control"
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?(?!\d*b)", model)
    from_5_6 = version and (5, 6) <= (int(version[1]), int(version[2] or 0)) < (30, 0)
    return "prompt_cache_breakpoint" if from_5_6 and provider.api in ("openai", "azure") else None


def charge(usage: Usage, rates: Rates) -> float:
    read, written = usage["cache_read"], usage["cache_write"]
    plain = max(usage["input"] - read - written, 0)
    prompt = rates["input"] * plain + rates["cache_read"] * read + rates["cache_write"] * written
    return round((prompt + rates["output"] * usage["output"]) / 1e6, 12)


class Tariff:
    """One judge's prices. An unknown price is refused, never taken as zero or from another host's list."""

    def __init__(self, judge: Judge, provider: Provider, batch: bool = False) -> None:
        self.judge, self.provider = judge, provider
        self.batch = batch and provider.batch
        self.cache_mark = find_cache_mark(provider, judge.model)
        self.cacheable_tokens = 4096 if "haiku-4" in judge.model else 512 if "claude" in judge.model else 1024
        self.overrun_usd = 0.0  # the dearest call that cost more than was reserved for it
        self._bytes_per_token = 2.7 if "claude" in judge.model else 4
        self._rates: dict[tuple[int, int | None], Rates] = {}
        self._listed: Any = None

    def estimate_tokens(self, size: int) -> int:
        return ceil(size / self._bytes_per_token)

    def find_worst(self, prompt_bytes: int, max_tokens: int) -> float:
        """A token for every byte, all at the dearest input rate, and a reply that fills the limit."""
        tokens = prompt_bytes + _OVERHEAD_TOKENS
        rates = self._find_rates(tokens, None)
        return (tokens * max(rates["input"], rates["cache_write"]) + max_tokens * rates["output"]) / 1e6

    def rates(self, input_tokens: int, at: float | None = None) -> Rates:
        """At this Unix time, or now."""
        return self._find_rates(input_tokens, int((at or time.time()) // _PERIOD))

    def _find_rates(self, input_tokens: int, period: int | None) -> Rates:
        """Without a period, the dearest of the coming week. Tiers for long inputs start at whole thousands."""
        tokens = max(-(-input_tokens // 1000), 1) * 1000
        if (tokens, period) not in self._rates:
            self._rates[tokens, period] = self._state_rates() or self._look_up_rates(tokens, period)
        return self._rates[tokens, period]

    def _state_rates(self) -> Rates | None:
        price = self.judge.price or ({"input": 0, "output": 0} if self.provider.api == "fake" else None)
        if price is None:
            return None
        # Unstated cache rates are the dearest that the vendors ask.
        read, write = (0.1, 1.25) if self.cache_mark else (1, 1)
        rates = {"cache_read": price["input"] * read, "cache_write": price["input"] * write, **price}
        return {kind: round(rate * (0.5 if self.batch else 1.0), 9) for kind, rate in rates.items()}

    def _look_up_rates(self, input_tokens: int, period: int | None) -> Rates:
        self._listed = self._listed or self._look_up_model()
        first = int(time.time() // _PERIOD) if period is None else period
        varies = period is None and isinstance(self._listed.prices, list)
        rates = dict.fromkeys(_KINDS, 0.0)
        for each in range(first, first + (_PERIODS_A_WEEK if varies else 1)):
            moment = datetime.fromtimestamp(each * _PERIOD + 1, UTC)
            prices = self._listed.get_prices(moment, {"processing": "batch"} if self.batch else None)
            for kind in _KINDS:
                price = getattr(prices, f"{kind}_mtok")
                rates[kind] = max(rates[kind], _at_tier(prices.input_mtok if price is None else price, input_tokens))
        return rates

    def _look_up_model(self) -> Any:
        import genai_prices

        provider, model = self.provider, self.judge.model
        # Open weights are served by many hosts, at up to nine times the price in OpenAI's list.
        is_borrowed = "gpt-oss" in model and provider.prices in ("openai", "azure") and not provider.is_vendor
        seller: Any = {"provider_id": provider.prices} if provider.prices else {"provider_api_url": provider.base_url}
        with suppress(LookupError):
            found = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, **seller)
            if not is_borrowed and None not in (found.model_price.input_mtok, found.model_price.output_mtok):
                return found.model
        raise InputError(
            f"judge `{self.judge.name}`: no price is known for `{model}` at `{provider.name}`, "
            "so no cap could be held. Check the name, or give the judge `price: {input: ..., output: ...}` "
            "in USD per million tokens (0 for a server of your own). If this is a gateway that charges a vendor's "
            f"prices, name that vendor in `providers.{provider.name}.prices`."
        )


def _at_tier(price: object, input_tokens: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if input_tokens > tier.start]
    return float(str(reached[-1] if reached else getattr(price, "base", price)))
