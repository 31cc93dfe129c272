"""The verdict store, loose and packed, through its own calls."""

import json
import os
import random
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import jsonschema
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rejudge.errors import StoreError
from rejudge.hashing import canonical, hash_bytes, hash_value
from rejudge.store import packing, packs, verdicts
from rejudge.store.checking import check_store
from rejudge.store.index import Index
from rejudge.store.packing import pack_store
from rejudge.store.verdicts import Store, Verdict
from support.study import ROOT


def put(store, number, reply=None, **fields):
    asked = {"provider": "p", "model": "m", "max_tokens": 9, "temperature": None, "reasoning": None, "repeat": 0}
    asked["prompt"] = hash_value(number, 32)
    verdict = Verdict(asked, 1, f"reply {number}" if reply is None else reply, "stop", "m", None, {}, 0.5, False)
    return store.write(hash_value(asked, 32), verdict._replace(**fields))


def fill(folder, numbers):
    store = Store(folder)
    return [put(store, number) for number in numbers]


def list_all(folder):
    store = Store(folder)
    return sorted(store.list_names(store))


def test_format_2_keeps_the_new_fields_and_meets_its_schema(tmp_path):
    new = {"reasoning": "Hm.", "max_tokens": 99, "bought_on": "2027-01-02", "address": "0123456789abcdef"}
    store = Store(tmp_path)
    full, bare = put(store, 1, **new), put(store, 2)
    assert put(store, 1, **new) == full and store.names(full[:32]) == (full,)
    assert Store(tmp_path).read_file(full)._asdict().items() >= new.items() and store.read_file(bare).bought_on is None
    schema = json.loads(next(ROOT.glob("schemas/verdict*")).read_text())
    for path in [*tmp_path.glob("*/*"), next(ROOT.glob("tests/format-1/data/judge-verdicts/*/*"))]:
        jsonschema.validate(json.loads(path.read_text()), schema)


TEXTS = st.lists(st.sampled_from(["a", "\n", "\r", '"', "\\", "\\ud83d", "é", "😀", "\0", "\u2028"])).map("".join)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 5), TEXTS, st.booleans()), max_size=12), st.randoms())
def test_every_way_of_reading_gives_what_was_written_whenever_it_was_packed(tmp_path_factory, steps, chance):
    store, written = Store(folder := tmp_path_factory.mktemp("store")), {}
    for number, text, then_pack in steps:
        written[put(store, number, text, reasoning=text[1:])] = text
        if then_pack:
            pack_store(folder)
    assert list_all(folder) == sorted(written)
    names = chance.choices(list(written), k=len(written))
    for reader in (store, Store(folder)):  # the first has not seen the packing
        assert reader.read_table(names).select("name", "request", "reply", "reasoning").rows() == [
            (name, name[:32], written[name], written[name][1:]) for name in names
        ]
        assert {name: reader.read_file(name).reply for name in written} == written
        assert sorted(verdict.reply for verdict in reader.read_many(written)) == sorted(written.values())


def test_half_an_emoji_is_stored_exactly_and_replaced_in_a_table(tmp_path):
    name = put(Store(tmp_path), 1, "\ude00 😀 cut \ud83d")
    pack_store(tmp_path)
    assert Store(tmp_path).read_file(name).reply == "\ude00 😀 cut \ud83d"
    assert Store(tmp_path).read_table([name])["reply"].item() == "\ufffd 😀 cut \ufffd"


def test_packs_keep_to_their_size_and_open_in_other_readers(tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "MAX_BYTES", 12_000)
    names = fill(tmp_path, range(600))
    contents = sorted(path.read_bytes() for path in tmp_path.glob("*/*"))
    too_large = put(Store(tmp_path), -1, random.Random(0).randbytes(20_000).hex())
    made = pack_store(tmp_path).packs
    assert len(made) > 2 and all(path.stat().st_size <= 12_000 for path in made)
    assert all(path.name == sha256(path.read_bytes()).hexdigest()[:32] + ".jsonl.zst" for path in made)
    assert [path.name for path in tmp_path.glob("*/*.json")] == [too_large]
    assert sorted(line for path in made for line in packs.zstd.decompress(path.read_bytes()).splitlines()) == contents
    assert sum(pl.read_ndjson(path).height for path in made) == 600
    assert Store(tmp_path).read_table(names[::-3])["reply"].to_list() == [f"reply {n}" for n in range(600)[::-3]]
    assert list(Store(tmp_path, only=names[:2]).list_names(name[:32] for name in names)) == names[:2]
    assert pack_store(tmp_path) == ([], 0, [])


def test_the_state_changes_with_what_is_stored(tmp_path):
    states = [Store(tmp_path).state]
    for number in (1, 2):
        fill(tmp_path, [number])
        states.append(Store(tmp_path).state)
        (pack,) = pack_store(tmp_path).packs
        states.append(Store(tmp_path).state)
    assert len(set(states)) == 5
    pack.unlink()
    assert Store(tmp_path).state == states[2]


def test_a_damaged_or_later_verdict_is_refused_in_bulk_and_left_loose(tmp_path):
    damaged, later, _ = fill(tmp_path, range(3))
    (tmp_path / damaged[:2] / damaged).write_text("{}")
    content = canonical(json.loads((path := tmp_path / later[:2] / later).read_text()) | {"format": 3})
    path.rename(path := path.with_name(later := f"{later[:32]}.{hash_bytes(content)}.json")).write_bytes(content)
    done = pack_store(tmp_path)
    assert done.verdicts == 1 and sorted(done.problems) == sorted(check_store(tmp_path).problems)
    for name, words in ((damaged, "is damaged"), (later, "Upgrade")):
        with pytest.raises(StoreError, match=f"{name}.*{words}"):
            Store(tmp_path).read_table([name])


def test_a_later_verdict_in_a_pack_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(verdicts, "FORMAT", 3)
        names = fill(tmp_path, [1])
        pack_store(tmp_path)
    for read in (Store(tmp_path).read_table, Store(tmp_path).read_many):
        with pytest.raises(StoreError, match="Upgrade"):
            list(read(names))


def test_links_neither_hide_verdicts_nor_let_packing_remove_those_of_others(tmp_path):
    names = fill(tmp_path / "theirs", range(3)) + fill(tmp_path / "ours", [3])
    (tmp_path / "ours/shared").symlink_to(tmp_path / "theirs")
    assert pack_store(tmp_path / "ours").verdicts == 1 and len(list(tmp_path.glob("theirs/*/*.json"))) == 3
    assert list_all(tmp_path / "ours") == sorted(names)
    shutil.rmtree(tmp_path / "theirs")
    with pytest.raises(StoreError, match="shared: this link leads nowhere"):
        Store(tmp_path / "ours")


@pytest.mark.parametrize("listing", range(1, 8))
def test_a_store_that_is_opened_during_packing_misses_nothing(tmp_path, monkeypatch, listing):
    names = fill(tmp_path, [0])
    pack_store(tmp_path)
    names += fill(tmp_path, range(1, 5))
    listdir, seen = os.listdir, []

    def list_then_pack(folder):
        found = listdir(folder)
        seen.append(folder)
        if len(seen) == listing:
            pack_store(tmp_path)
        return found

    monkeypatch.setattr(os, "listdir", list_then_pack)
    store = Store(tmp_path)
    assert not list(tmp_path.glob("*/*.json"))
    assert [store.read(name[:32])[0].reply for name in names] == [f"reply {n}" for n in range(5)]


def test_a_look_for_one_request_finds_it_in_a_new_pack(tmp_path):
    buyer, (name,) = Store(tmp_path), fill(tmp_path, [1])
    pack_store(tmp_path)
    buyer.scan(name[:32])
    assert buyer.names(name[:32]) == (name,)


def test_writers_readers_and_packers_at_once(tmp_path):
    def work(start):
        store, names = Store(tmp_path), []
        for number in range(start, start + 40):
            names.append(put(store, number))
            if number % 5 == 0:
                pack_store(tmp_path)
                assert list(Store(tmp_path).list_names(name[:32] for name in names)) == names
                assert store.read_file(names[-1]).reply == f"reply {number}"
        return names

    with ThreadPoolExecutor(3) as pool:
        names = [name for own in pool.map(work, (0, 100, 200)) for name in own]
    assert list_all(tmp_path) == sorted(names) and check_store(tmp_path).problems == []


@pytest.mark.parametrize("call, count", [("fsync", 1), ("replace", 1), ("fsync", 2), ("unlink", 5), ("rmdir", 2)])
def test_a_kill_during_packing_loses_nothing(tmp_path, call, count):
    names = fill(tmp_path, range(20))
    script = f"""
import itertools, os, pathlib, signal
from rejudge.store.packing import pack_store
real, calls = os.{call}, itertools.count(1)
os.{call} = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == {count} else real(*given)
pack_store(pathlib.Path())
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert Store(tmp_path).read_table(names).height == 20 and list_all(tmp_path) == sorted(names)
    pack_store(tmp_path)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1
    assert check_store(tmp_path) == (20, 1, [])


def test_a_full_disk_during_packing_loses_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    names = fill(tmp_path, range(3))
    monkeypatch.setattr(packing.os, "fsync", fail)
    with pytest.raises(StoreError, match=r"No space left.*No verdict was lost"):
        pack_store(tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*/*")) == sorted(names)


def test_the_index_is_small_and_is_not_fooled_by_regular_names():
    names = [f"{number:032x}.{number << 8:016x}.json" for number in range(30_000)]
    tracemalloc.start()
    index = Index(None)
    for name in names:
        index.add_loose(name)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 60 * len(names)
    assert [index.names(name[:32]) for name in names] == [(name,) for name in names]
    assert not any(index.names(f"{number << 8:032x}") for number in range(200, 5000))


def test_opening_and_packing_a_store_import_nothing_heavy():
    script = "import sys, rejudge.store.packing; assert not {'polars', 'numpy', 'jsonschema'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_verdict_is_written_although_packing_has_just_removed_its_folder(tmp_path, monkeypatch):
    makedirs = os.makedirs

    def make_and_lose(folder, **options):
        makedirs(folder, **options)
        Path(folder).rmdir()
        monkeypatch.undo()

    monkeypatch.setattr(os, "makedirs", make_and_lose)
    assert fill(tmp_path, [1]) == list_all(tmp_path)
