"""The settings of a machine or an invocation: config/config.yaml, then `--config`, then the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rejudge.display import format_usd
from rejudge.errors import InputError
from rejudge.inputs.documents import Document, check, read_yaml
from rejudge.inputs.project import Project
from rejudge.inputs.providers import PRESETS, Provider, build_provider

_DEFAULT_CAP = 10


@dataclass(frozen=True)
class Config:
    document: Document  # all of it, checked, to hand to jobs
    providers: Mapping[str, Provider]
    scorers: tuple[str, ...]
    match: str | None
    arms: tuple[str, ...]
    reference_id: str | None
    unvalidated: bool | tuple[str, ...]
    no_calls: bool
    retry_unparsed: bool
    max_cost_usd: float
    batch: bool
    batch_wait: bool
    prompt_cache: bool
    pack: bool
    shards: int
    tune: bool
    cap_note: str = ""  # which cap holds, where the environment sets one too

    def allows_unvalidated(self, scorer_id: str) -> bool:
        return self.unvalidated if isinstance(self.unvalidated, bool) else scorer_id in self.unvalidated

    def provider(self, name: str, origin: object) -> Provider:
        if name not in self.providers:
            raise InputError(
                f"{origin}: the provider `{name}` is unknown. Use one of {', '.join(self.providers)}, "
                "or describe it under `providers` in config/config.yaml."
            )
        return self.providers[name]


def load_config(project: Project, overrides: Mapping[str, Any] | None = None) -> Config:
    written = _own_section(read_yaml(project.config)) if project.config.is_file() else {}
    check(written, "config", project.config)
    given = _own_section(overrides or {})
    for key in ("scorers", "arms", "match", "reference_id"):
        if isinstance(given.get(key), int | float):
            raise InputError(
                f"--config {key}: Snakemake read the value as {given[key]!r}, which may not be what you typed. "
                f"Write it as a list, which keeps its text: '{key}=[...]'."
            )
    document = check(_merge(written, given), "config", "--config")
    # Every new project's file states the default, which is therefore no choice of the user's.
    is_chosen = "max_cost_usd" in given or document["max_cost_usd"] != _DEFAULT_CAP
    cap, note = _choose_cap(document["max_cost_usd"], is_chosen)
    return replace(build_config(document | {"max_cost_usd": cap}), cap_note=note)


def _choose_cap(stated: float, is_chosen: bool) -> tuple[float, str]:
    if not (text := os.environ.get("EVAL_MAX_COST_USD", "").strip()):
        return stated, ""
    outer = check({"max_cost_usd": text}, "config", "EVAL_MAX_COST_USD")["max_cost_usd"]
    if not is_chosen:
        return outer, f"The cap is {format_usd(outer)}, from EVAL_MAX_COST_USD."
    (low, lower), (high, higher) = sorted([(stated, "max_cost_usd"), (outer, "EVAL_MAX_COST_USD")])
    return low, f"The cap is {format_usd(low)}, from {lower}. {higher} is {format_usd(high)}, and the lower one holds."


def build_config(document: Document) -> Config:
    """From a document that was checked already."""
    unvalidated = document["unvalidated"]
    plain = ("no_calls", "retry_unparsed", "max_cost_usd", "batch", "batch_wait", "prompt_cache", "pack", "shards")
    return Config(
        document=document,
        providers={
            name: build_provider(name, document["providers"].get(name, {}))
            for name in (*PRESETS, *document["providers"])
        },
        scorers=_ids(document["scorers"]),
        match=next(iter(_listed(document.get("match", ()))), None),
        arms=_listed(document["arms"]),
        reference_id=next(iter(_listed(document.get("reference_id", ()))), None),
        unvalidated=unvalidated if isinstance(unvalidated, bool) else _ids(unvalidated),
        tune=document["tune"],
        **{key: document[key] for key in plain},
    )


def _own_section(document: Mapping[str, Any]) -> Document:
    """A larger workflow keeps our settings under `rejudge:`, beside its own."""
    section = (document["rejudge"] or {}) if "rejudge" in document else document
    if not isinstance(section, Mapping):
        raise InputError("config: `rejudge` must be a mapping of settings.")
    return dict(section)


def _merge(base: Document, over: Document) -> Document:
    return base | {
        key: _merge(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in over.items()
    }


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _ids(value: str | list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for entry in _listed(value) for part in entry.split(",")))
