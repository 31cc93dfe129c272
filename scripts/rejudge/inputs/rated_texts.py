"""Which texts a dataset's labels were given for.

A label names an arm, and an arm's texts change: it gets a new run, or someone edits a file. So the hashes of the texts
are recorded beside the labels when these are first imported or used, and a label attaches to those texts only.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rejudge.errors import InputError, name_some
from rejudge.files import dump_lines, write_atomically
from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs.dataset import Item, load_items
from rejudge.inputs.folders import is_present
from rejudge.inputs.labels import has_labels, load_labels
from rejudge.inputs.project import Project
from rejudge.inputs.runs import Output, Run, find_latest, load_runs, read_tries
from rejudge.inputs.tables import fold, read_table, require_table

Key = tuple[str, str]  # an item's id, and the name of an arm or of one of its tries
_FILE = "rated-texts.jsonl"
_DIGITS = 12
_SORTED = json.JSONEncoder(sort_keys=True, default=str)


class Located(NamedTuple):
    run: Run
    output: Output


class _Entry(NamedTuple):
    run_id: str
    texts: Mapping[str, str]  # hashes, by field
    labels: str  # the hash of the output's labels when this was written


def load_rated_texts(project: Project, dataset_id: str, shown: Collection[str] = ()) -> "RatedTexts":
    """`shown` are the fields that count as part of the text, beside the source and the output."""
    rated = RatedTexts(project, dataset_id, shown)
    if rated.problems:
        raise InputError("\n".join(rated.describe_problems()))
    if rated.outdated:
        rated.labels = rated.labels.select(lambda *key: key not in rated.outdated)
    return rated


def record_rated_texts(project: Project, dataset_id: str, run_ids: Collection[str] = ()) -> None:
    """Record each label whose text is beyond doubt. The labels of the arms of `run_ids` are for those runs' texts."""
    if not has_labels(project, dataset_id):
        return
    rated = RatedTexts(project, dataset_id, (), run_ids)
    entries = dict(rated.record)
    for key, (run, output) in rated.outputs.items():
        # Earlier hashes stand: a field that has changed since is not what the rater saw.
        earlier = entries[key].texts if key in entries and run.run_id not in run_ids else {}
        texts = {**_hash_texts(rated.items[key[0]], output), **earlier}
        entries[key] = _Entry(run.run_id, texts, rated.hash_labels(key))
    if entries != rated.record:
        rows = ({"item_id": key[0], "arm": key[1], **entry._asdict()} for key, entry in sorted(entries.items()))
        write_atomically(project.dataset(dataset_id) / _FILE, dump_lines(rows))


def _hash_texts(item: Item, output: Output, shown: Collection[str] | None = None) -> dict[str, str]:
    """Of the source, the output, and the fields that are `shown`, or else all of them."""
    hashes = {"source": hash_bytes(item.source.encode(), _DIGITS), "output": hash_bytes(output.text.encode(), _DIGITS)}
    if shown is None or shown:
        fields = {"references": item.references or None, **item.fields, **output.fields}
        for name, cell in fields.items():
            if cell is not None and (shown is None or fold(name) in shown):
                hashes[fold(name)] = hash_bytes(_SORTED.encode(cell).encode(), _DIGITS)
    return hashes


def _read_record(path: Path) -> dict[Key, _Entry]:
    record = {}
    for row in read_table(path) if is_present(path) else ():
        if not isinstance(texts := row.get("texts"), dict) or not {"source", "output"} <= texts.keys():
            row.refuse("this is not a line that rejudge wrote. Restore the file from git.")
        record[row.name("item_id"), row.name("arm")] = _Entry(row.name("run_id"), texts, row.name("labels"))
    return record


class RatedTexts:
    """Every labelled output, sorted into `outputs`, `outdated` and `problems`."""

    def __init__(self, project: Project, dataset_id: str, shown: Collection[str], stated: Collection[str] = ()) -> None:
        self.items = {item.item_id: item for item in load_items(project, dataset_id)}
        self._runs, self._load = load_runs(project, dataset_id), cache(lambda run: read_tries(run)[0])
        self._shown, self._stated = {fold(name) for name in shown}, stated
        self.labels = load_labels(project, dataset_id, self.items, self._runs, cache(self._list_samples))
        self.record = _read_record(project.dataset(dataset_id) / _FILE)
        self._preferences: defaultdict[Key, list[object]] = defaultdict(list)
        for (item_id, *pair), chosen in sorted(self.labels.preferences.items()):
            for name in pair:
                self._preferences[item_id, name].append([pair, chosen])
        self.outputs: dict[Key, Located] = {}
        self.outdated: set[Key] = set()  # the text that was rated is in no run any more
        self.problems: defaultdict[tuple[str, str], list[str]] = defaultdict(list)  # (arm, kind) -> item ids
        for key in dict.fromkeys([*self.labels.ratings, *self._preferences]):
            self._match(key)

    def hash_labels(self, key: Key) -> str:
        return hash_value([sorted(self.labels.ratings.get(key, {}).items()), self._preferences.get(key)], _DIGITS)

    def _list_samples(self, arm: str) -> set[str]:
        return {o.sample for run in self._runs[arm] for tries in self._load(run).values() for o in tries if o.sample}

    def _match(self, key: Key) -> None:
        item, (arm, sample) = self.items[key[0]], self.labels.tries.get(key[1], (key[1], None))
        rivals = [
            Located(run, output)
            for run in self._runs[arm]
            for tries in [self._load(run).get(item.item_id, [])]
            for output in tries
            if output.sample == sample or (len(tries) == 1 and None in (sample, output.sample))
        ]
        hashes = [_hash_texts(item, rival.output, self._shown) for rival in rivals]
        differ = any(other != hashes[0] for other in hashes)
        if stated := [rival for rival in rivals if rival.run.run_id in self._stated]:
            self.outputs[key] = stated[0]
        elif entry := self.record.get(key):
            same = [
                rival
                for rival, own in zip(rivals, hashes, strict=True)
                if all(entry.texts.get(name, text) == text for name, text in own.items())
            ]
            if not same:
                self.outdated.add(key)
            elif differ and entry.labels != self.hash_labels(key) and not self._is_latest(arm, same):
                self.problems[arm, "unclear"].append(item.item_id)  # a correction, or a rating of the new text?
            else:
                self.outputs[key] = min(same, key=lambda rival: rival.run.run_id != entry.run_id)
        elif rivals and not differ:
            self.outputs[key] = rivals[-1]
        else:
            self.problems[arm, "unclear" if rivals else "absent"].append(item.item_id)

    def _is_latest(self, arm: str, rivals: list[Located]) -> bool:
        return find_latest(self._runs[arm]) in [rival.run for rival in rivals]

    def describe_problems(self) -> Iterator[str]:
        for (arm, kind), item_ids in sorted(self.problems.items()):
            runs, items = self._runs[arm], name_some(dict.fromkeys(item_ids), 5)
            if kind == "unclear":
                yield (
                    f"The runs {name_some(run.run_id for run in runs)} of the arm {arm!r} have different texts for "
                    f"item_id {items}, and its labels do not say which were rated. "
                    "Name the run that was rated: `rejudge calibrate --rated RUN_ID`."
                )
            else:
                samples = name_some(sorted(self._list_samples(arm)))
                tries = f", or name a try ({samples}) in the labels' `sample` column" if samples else ""
                yield (
                    f"{require_table(find_latest(runs).folder, 'outputs')}: the arm {arm!r} is missing an output "
                    f"that is labelled, for item_id {items}. Add the rows{tries}."
                )
