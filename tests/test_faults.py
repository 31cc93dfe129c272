"""The fault campaign. `pytest tests/test_faults.py --long` runs it at full length."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from rejudge.store import verdicts
from support.criteria import reply_with
from support.server import Server, answer, read_quality, refuse
from support.study import CLAUDE, LUNA, QWEN, Study, wait_for

CONCURRENCY = 4
CHECKLIST = {"task": {"criteria": ["It is right."]}}


def never_the_same(server):
    """A judge whose replies differ from call to call, so that buying one twice would show."""
    seeded = random.Random(1)

    def judge(call):
        if "verdicts" in call.schema["properties"]:
            return reply_with([seeded.random() < read_quality(call.shown[0]) / 5], f"{seeded.random()}")
        return answer(call, [seeded.randint(1, 5) for _ in call.shown])

    server.judge = judge


def list_verdicts(study):
    """Loose or packed."""
    store = verdicts.Store(study.root / "data/judge-verdicts")
    return list(store.list_names(store))


def kill(study, process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    return study.finish(process).code == -signal.SIGKILL


def assert_nothing_paid_twice(study, server, in_flight=0):
    names = list_verdicts(study)
    assert len({name[:32] for name in names}) == len(names) >= len(server.answered) - in_flight


def test_any_history_of_edits_gives_the_results_of_a_clean_build(tmp_path, long):
    folders = (tmp_path / str(n) for n in count())

    class Edits(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.server, self.kills = Server(), 0
            never_the_same(self.server)
            self.study = Study(next(folders), self.server)
            self.study.configure(lab={"concurrency": CONCURRENCY})
            self.items, self.arms, self.edits = {"i1", "i2", "i3"}, {"a", "b"}, {}
            self.scorers = {"s": ("pairwise", "qwen-x")}

        def teardown(self):
            self.server.close()

        def write(self):
            for folder in ("runs", "scorers"):
                shutil.rmtree(self.study.root / "data" / folder, ignore_errors=True)
            items = [{"item_id": item, "source": self.edits.get(item, item)} for item in sorted(self.items)]
            self.study.write("data/datasets/d/items.jsonl", items)
            for arm in self.arms:
                self.study.arm(arm, text=lambda item, arm=arm: self.edits.get((arm, item), f"{arm} {item}"))
            for name, (mode, model) in self.scorers.items():
                protocol = {"outputs_per_call": {"pick": 4, "checklist": 1}.get(mode, 2)}
                self.study.scorer(
                    name, mode, (LUNA, QWEN | {"model": model}), protocol, **CHECKLIST if mode == "checklist" else {}
                )

        @rule(from_now_on=st.booleans())
        def pack(self, from_now_on):
            self.study.rejudge("pack")
            self.study.configure(lab={"concurrency": CONCURRENCY}, pack=from_now_on)

        @rule(arm=st.sampled_from("cd"))
        def add_or_remove_an_arm(self, arm):
            self.arms ^= {arm}

        @rule(item=st.sampled_from(["i0", "i3", "i4"]))
        def add_or_remove_an_item(self, item):
            self.items ^= {item}

        @rule(
            what=st.sampled_from(["i1", ("a", "i1"), ("b", "i2"), ("c", "i1")]), text=st.sampled_from(["", "x", "a i1"])
        )
        def edit_a_text(self, what, text):
            self.edits[what] = text

        @rule(
            name=st.sampled_from("st"),
            mode=st.sampled_from(["grade", "pick", "pairwise", "checklist"]),
            model=st.sampled_from(["qwen-x", "qwen-y"]),
        )
        def add_or_edit_a_scorer(self, name, mode, model):
            self.scorers[name] = mode, model

        @rule()
        def remove_a_scorer(self):
            self.scorers.pop("t", None)

        @rule(
            path=st.sampled_from(
                ["data/runs-judged", "data/runs-judged/s/a", "data/judging-sets", ".snakemake", ".rejudge"]
            )
        )
        def delete_derived_files(self, path):
            shutil.rmtree(self.study.root / path, ignore_errors=True)

        @rule()
        def clone(self):
            self.study = self.study.clone(next(folders))

        @rule(calls=st.integers(1, 6))
        def edit_and_kill(self, calls):
            self.edits["i2"] = f"source {self.kills}"
            self.write()
            target, process = len(self.server.calls) + calls, self.study.start("judged_runs")
            wait_for(lambda: len(self.server.calls) >= target or process.poll() is not None)
            kill(self.study, process)
            self.kills += 1

        @invariant()
        def builds_as_a_clean_clone_does(self):
            self.write()
            self.study.snakemake("judged_runs")
            (clean := self.study.clone(next(folders))).build(no_calls=True)
            assert all(self.study.results(name) == clean.results(name) for name in self.scorers)
            assert_nothing_paid_twice(self.study, self.server, self.kills * CONCURRENCY)

    length = {"max_examples": 8, "stateful_step_count": 20} if long else {"max_examples": 1, "stateful_step_count": 4}
    run_state_machine_as_test(Edits, settings=settings(phases=[Phase.generate], **length))


@pytest.mark.parametrize("batch", [False, pytest.param(True, marks=pytest.mark.long)])
def test_kills_at_random_moments_need_no_manual_step(study, server, tmp_path, long, batch):
    """Each kill falls in a build with new work: at its start, while it buys, or while it writes results."""
    seeded, server.delay, kills = random.Random(2), 0.01, 0
    never_the_same(server)
    study.configure(lab={"concurrency": CONCURRENCY, "batch_size": 20}, batch=batch)
    study.scorer(mode="pairwise", judges=(LUNA, CLAUDE if batch else QWEN))
    duration = 0
    for turn in count():
        study.dataset(items=8, padding=f" {turn}")
        done, started, process = len(server.answered), time.monotonic(), study.start("judged_runs")
        if turn % 2:
            wait_for(lambda done=done, process=process: len(server.answered) > done or process.poll() is not None)
        if turn:
            time.sleep(seeded.uniform(0, 0.25 if turn % 2 else duration))
            kills += kill(study, process)
            study.snakemake("judged_runs")
        else:
            study.finish(process).expect(0)
            duration = time.monotonic() - started
        assert len(server.answered) - done <= 60 + (0 if batch else 2 * CONCURRENCY)
        assert study.summary()["items"]["scored"] == 8 and len(study.verdict_files()) == 60 * (turn + 1)
        assert study.stored_cost() + study.ledger_cost() >= server.bill - 1e-9
        if kills == (100 if long else 2):
            break
    (clean := study.clone(tmp_path / "clean")).build(no_calls=True)
    assert study.results() == clean.results()


@pytest.mark.long
def test_kills_during_an_early_stop_that_packs_lose_nothing(empty, server, tmp_path):
    """A checklist comparison: each kill falls in a look, between two, while it packs, or while it writes results."""
    seeded, server.delay, kills, duration = random.Random(3), 0.005, 0, 0
    never_the_same(server)
    empty.configure(lab={"concurrency": CONCURRENCY}, pack=True)
    empty.scorer(mode="checklist", comparisons=[{"arm": "new", "against": "old", "stop_early": True}], **CHECKLIST)
    for turn in count():
        empty.dataset(items=60, arms=(), padding=f" {turn}")
        empty.arm("new", text=lambda item: f"new {item} q=5"), empty.arm("old", text=lambda item: f"old {item} q=1")
        started, process = time.monotonic(), empty.start("comparisons")
        if turn:
            time.sleep(seeded.uniform(0.2, 0.8) * duration)
            kills += kill(empty, process)
            empty.snakemake("comparisons")
        else:
            empty.finish(process).expect(0)
            duration = time.monotonic() - started
        (path,) = empty.root.glob("data/runs-compared/*/summary.json")
        found = json.loads(path.read_text())["comparison"]
        assert found["finding"] == "better" and found["items"]["used"] < 60
        assert_nothing_paid_twice(empty, server, kills * CONCURRENCY)
        if kills == 40:
            break
    empty.rejudge("validate")
    shutil.rmtree(path.parent.parent, ignore_errors=True)
    (clean := empty.clone(tmp_path / "clean")).build("comparisons", no_calls=True)
    assert json.loads((clean.root / path.relative_to(empty.root)).read_text())["comparison"] == found


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stores_the_replies_in_flight(study, server, stop):
    study.dataset(items=100)
    server.delay = 0.4
    process = study.start("judged_runs")
    wait_for(lambda: len(server.calls) > 20)
    os.killpg(process.pid, stop)
    study.finish(process).expect(None, "replies in flight")
    assert (
        process.returncode != 0 and len(study.verdict_files()) == len(server.calls) < 100 and study.ledger_cost() == 0
    )


def test_two_builds_at_once_and_scorers_that_share_requests_buy_each_once(study, server, tmp_path):
    study.dataset(items=20)
    study.scorer(mode="pairwise")
    study.scorer("t", mode="pairwise", arms_match="[ab]")
    server.delay = 0.1
    never_the_same(server)
    study.build(preview=True).expect(0, "t: 48 calls are shared with a scorer above")
    for process in [study.start("judged_runs") for _ in range(2)]:
        study.finish(process).expect(0)
    assert len(server.calls) == len(study.verdict_files()) == 144
    (clean := study.clone(tmp_path / "clean")).build(no_calls=True)
    assert study.results() == clean.results()


def test_branches_that_bought_the_same_requests_merge_without_conflict(study, server):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "core.autocrlf=true"]
        subprocess.run(["git", *identity, *arguments], cwd=study.root, check=True, capture_output=True)

    never_the_same(server)
    study.rejudge("init", ".", "--empty")
    study.scorer(mode="pairwise")
    git("init", "-b", "main"), git("add", "."), git("commit", "-m", "start")
    bought = set()
    for arm in "de":
        git("checkout", "-b", arm, "main")
        study.arm(arm)
        study.build()
        git("add", "."), git("commit", "-m", arm)
        bought.update(study.verdict_files())
    server.take()
    git("merge", "d", "-m", "merge")
    assert set(study.verdict_files()) == bought and len({path.name[:32] for path in bought}) < len(bought)
    study.build()
    assert len(server.calls) == 16 and all(
        {"by d", "by e"} == {text[:4] for text in call.shown} for call in server.calls
    )
    study.rejudge("validate")


@pytest.mark.parametrize(("code", "after"), [(errno.ENOSPC, 10), (errno.EROFS, 0)])
def test_a_store_that_cannot_be_written_stops_the_buying_at_once(study, server, monkeypatch, code, after):
    study.dataset(items=50)
    study.configure(lab={"concurrency": CONCURRENCY})
    writes, write = count(), verdicts.write_atomically

    def fail(path, content):
        if next(writes) >= after:
            raise OSError(code, os.strerror(code))
        write(path, content)

    monkeypatch.setattr(verdicts, "write_atomically", fail)
    study.build(code=1).expect(1, os.strerror(code), "buying has stopped")
    assert len(server.calls) <= (after and after + CONCURRENCY)
    assert study.stored_cost() + study.ledger_cost() == pytest.approx(server.bill)


def test_a_ledger_that_fills_the_disk_stops_the_buying_and_is_recovered(study, server):
    study.dataset(items=100)
    study.build(preview=True)  # it writes the plan, which is larger than the limit too
    full = study.start("judged_runs", limit_file_bytes=12_000)
    study.finish(full).expect(1, "the ledger cannot be kept")
    assert 0 < len(server.calls) < 240
    study.build()
    assert len(server.calls) == 240


@pytest.mark.parametrize("damage", [b"", b'{"format":1}'])
def test_a_damaged_verdict_is_reported_kept_and_not_bought_again(study, server, damage):
    study.build()
    (path := study.verdict_files()[0]).write_bytes(damage)
    server.take()
    study.build(code=1).expect(1, path.name, "is damaged")
    shutil.rmtree(study.root / "data/runs-judged")
    for settings_ in ({}, {"retry_unparsed": True}):
        study.build(code=1, **settings_).expect(1, path.name, "is damaged")
    assert server.calls == [] and path.read_bytes() == damage


@pytest.mark.parametrize("pack", [False, True])
def test_what_a_sync_tool_renamed_is_not_bought_again_and_its_copies_do_no_harm(study, server, pack):
    study.build(pack=pack)
    path = next(path for path in (study.root / "data/judge-verdicts").rglob("*.*") if path.is_file())
    renamed, _ = path.rename(path.with_stem(f"{path.stem} (1)")), server.take()
    study.build(code=1).expect(1, renamed.name, "Restore its name")
    assert server.calls == []
    shutil.copy(renamed, path)
    study.dataset(items=7)
    study.build()
    assert server.calls


def test_verdicts_are_found_wherever_they_lie_in_the_store(study, server):
    study.build()
    first, _ = study.results(), server.take()
    for path in study.verdict_files():
        study.write(f"data/judge-verdicts/last week/{path.name}", path.read_bytes() + b"\r\n")
        path.unlink()
    shutil.rmtree(study.root / "data/runs-judged")
    study.build()
    assert (server.calls, study.results()) == ([], first)


def test_under_every_fault_at_once_the_books_cover_the_bill_and_the_cap_holds(empty, server, tmp_path, long):
    faults = [*[None] * 10, 429, 529, "500", "error200", "html", "half", "drop", "no usage", "silent"]
    outcomes = Counter()
    for seed in range(30 if long else 3):
        seeded, before = random.Random(seed), server.bill
        server.fault = lambda call, seeded=seeded: refuse(f) if isinstance(f := seeded.choice(faults), int) else f
        study = Study(tmp_path / str(seed), server)
        study.configure(lab={"timeout_seconds": 0.5})
        study.dataset()
        study.scorer(judges=(LUNA, CLAUDE), cost_cap_usd=(cap := [0.03, 0.06, 5][seed % 3]))
        outcomes[next((n for n in range(4) if study.build(code=None).code == 0), "stopped")] += 1
        assert server.bill - before <= study.stored_cost() + study.ledger_cost() + 1e-9 <= cap + 2e-9
    assert outcomes["stopped"] and len(outcomes) > 1
