"""Packs in a project: `rejudge pack`, git, damage, and the stores that have to replay for ever."""

import json
import shutil
import subprocess

import pytest
from rejudge.store.checking import check_store
from support.study import LUNA, QWEN, ROOT, Study

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 2000\n"


def list_packs(study):
    return sorted(study.root.glob("data/judge-verdicts/packs/*"))


def test_packing_changes_no_result_and_packed_and_loose_verdicts_mix(study, server, tmp_path):
    study.build()
    results, _ = study.results(), server.take()
    study.rejudge("pack").expect(0, "Packed 16 loose verdicts", "git add -A")
    study.rejudge("pack").expect(0, "no loose verdicts")
    clone = study.clone(tmp_path / "clone")
    clone.build(no_calls=True)
    assert clone.results() == results and clone.verdict_files() == []
    assert list_packs(clone)[0].name in clone.rejudge("inspect", "i001", "--arm", "a", "--csv").stdout
    for project in (study, clone):
        project.dataset(items=7)
        project.build()
    assert 0 < len(server.calls) == 2 * len(clone.verdict_files()) < 16
    clone.rejudge("validate").expect(0, f"{16 + len(clone.verdict_files())} verdicts", "No problems")


def test_a_damaged_pack_is_named_kept_and_not_bought_again(study, server):
    study.build()
    study.rejudge("pack")
    (pack,), _ = list_packs(study), server.take()
    whole = pack.read_bytes()
    for content, words in [
        (whole[:100] + bytes([whole[100] ^ 1]) + whole[101:], "is damaged"),
        (whole[:-20], "is damaged"),
        (b"", "is damaged"),
        (LFS_POINTER, "git lfs pull"),
    ]:
        pack.write_bytes(content)
        study.build(code=1).expect(1, pack.name, words)
        study.rejudge("validate", code=1).expect(1, pack.name, words)
        assert server.calls == [] and pack.read_bytes() == content
    pack.write_bytes(whole)
    study.build()
    assert server.calls == []


@pytest.mark.parametrize("other_packs", [True, False])
def test_branches_merge_whichever_of_them_packed(study, server, other_packs):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *who, *arguments], cwd=study.root, check=True, capture_output=True)

    def commit(judge, packs):
        study.scorer(judge, judges=[each | {"model": each["model"] + judge} for each in (LUNA, QWEN)])
        study.build(scorers=judge)
        if packs:
            study.rejudge("pack")
        git("add", "-A", "data/judge-verdicts", "data/scorers")
        git("commit", "-m", judge)

    (study.root / "data/scorers/s.yaml").unlink()
    shutil.copy(ROOT / ".gitattributes", study.root)
    git("init", "-b", "main")
    commit("base", packs=False)
    git("checkout", "-b", "other")
    commit("theirs", other_packs)
    git("checkout", "main")
    commit("ours", packs=True)
    git("merge", "--no-edit", "other")
    assert check_store(study.root / "data/judge-verdicts") == (len(server.take()), 1 + other_packs, [])
    study.build(no_calls=True)


def replay(study):
    study.build(no_calls=True)
    for scorer, expected in json.loads((study.root / "expected.json").read_text()).items():
        summary = study.summary(scorer)
        means = {arm: found["mean"] for arm, found in summary["arms"].items()}
        assert {key: summary[key] for key in ("set_id", "status", "calls", "cost_usd")} | {"means": means} == expected
    study.rejudge("validate")


def test_the_committed_store_of_format_1_replays_packed(tmp_path):
    study = Study(shutil.copytree(ROOT / "tests/format-1", tmp_path / "old"))
    study.rejudge("pack")
    assert study.verdict_files() == []
    replay(study)


def test_a_build_packs_what_its_shards_buy_and_the_next_has_nothing_to_do(study, server):
    study.configure(pack=True, shards=2)
    study.snakemake("judged_runs")
    assert study.verdict_files() == [] and len(server.take()) == 16
    assert check_store(study.root / "data/judge-verdicts").verdicts == 16
    written = study.written_at()
    study.build()
    assert server.calls == [] and study.written_at() == written


def test_the_committed_store_of_format_2_replays_with_no_call(tmp_path):
    """Its simulated verdicts, loose and packed, have every field. If this fails, change the code, never the store."""
    study = Study(shutil.copytree(ROOT / "tests/format-2", tmp_path / "old"))
    assert check_store(study.root / "data/judge-verdicts") == (50, 1, []) and len(study.verdict_files()) == 9
    replay(study)
