"""Known figures of public data, through the real workflow with a server that replays their labels."""

import json
from itertools import combinations
from statistics import fmean

import choix
import numpy as np
import pytest
from rejudge.inputs.project import Project
from rejudge.inputs.runs import load_runs, load_samples
from rejudge.stats.paired import adjust_holm, flip_signs
from support.public import DATA, EXPERTS, SummEval, install_nq301, needs_data, read_lines
from support.server import answer
from support.study import CLAUDE, LUNA, QWEN

pytestmark = needs_data
FREE = {"price": {"input": 0, "output": 0}, "max_tokens": 2000}
PANEL = {"gpt-6-luna": "expert_1", "claude-sonnet-5-6": "expert_2"}


@pytest.fixture(scope="module")
def summeval():
    return SummEval()


@pytest.mark.parametrize(
    "mode", ["grade", pytest.param("pick", marks=pytest.mark.long), pytest.param("pairwise", marks=pytest.mark.long)]
)
def test_replayed_experts_give_the_experts_own_means(empty, server, summeval, mode):
    summeval.install(empty)
    empty.configure(lab={"concurrency": 64})
    empty.scorer(mode=mode, judges=(LUNA | FREE, CLAUDE | FREE), task=None)
    server.judge = summeval.replay(PANEL)
    empty.snakemake("judged_runs")
    own = np.array(
        [
            [summeval.overall(item, arm, rater) for arm in summeval.arms]
            for item in summeval.ids
            for rater in PANEL.values()
        ]
    )
    best = own == own.max(1, keepdims=True)
    level = best * 1.0 if mode == "pick" else own
    wins = (level[:, :, None] > level[:, None]) + 0.5 * (level[:, :, None] == level[:, None]) * (level[:, :, None] > 0)
    wins *= 1 - np.eye(16)
    expected = {"grade": own, "pick": best / best.sum(1, keepdims=True), "pairwise": wins.sum(2) / 15}[mode].mean(0)
    summary = empty.summary()
    assert [summary["arms"][arm]["mean"] for arm in summeval.arms] == pytest.approx(expected, abs=1e-6)
    assert len(server.calls) == summary["calls"]["total"] == 240 * (120 if mode == "pairwise" else 1)
    assert {found["held"] for check in ("position", "noise") for found in summary["controls"][check].values()} == {1}
    if mode != "grade":
        total = wins.sum(0)
        prior = 1.0 * (total + total.T > 0) * (total.sum(1) == 0).any()  # half a win for the mean of two judges
        strengths = choix.ilsr_pairwise_dense(total + prior, tol=1e-12, max_iter=10_000)
        found = [summary["arms"][arm]["strength"]["value"] for arm in summeval.arms]
        assert found == pytest.approx(strengths - strengths.mean(), abs=2e-6)


@pytest.mark.long
def test_an_expert_against_the_other_two(empty, server, summeval):
    values = []
    for expert in EXPERTS:
        summeval.install(empty, raters=set(EXPERTS) - {expert})
        judges = (LUNA | FREE | {"model": expert}, QWEN | {"provider": "fake"})
        empty.scorer(judges=judges, task=None, validation={"dataset_id": "d"})
        server.judge = summeval.replay({expert: expert})
        values.append(empty.calibrate()["luna"]["value"])
        assert json.loads((empty.root / ".rejudge/calibrated/s/summary.json").read_text())["judges"]["luna"]["passes"]
    assert fmean(values) == pytest.approx(0.558679, abs=1e-6)
    summeval.install(empty)
    assert empty.calibrate()["luna"]["ceiling"] == 0.558679
    empty.scorer(mode="pick", judges=judges, task=None, validation={"dataset_id": "d"})
    assert empty.calibrate()["luna"]["top1_chance"] == 0.088125


def test_of_six_real_judges_one_fails_and_so_does_a_judge_of_length(empty, server, summeval):
    offered = {  # the published tau, a family, and a made-up price
        "gpt-4o": (0.4322, "openai", 2.5),
        "gemini_pro": (0.3395, "google", 1.25),
        "gpt-4o-mini": (0.3923, "openai", 0.15),
        "gemini_flash": (0.3771, "google", 0.1),
        "llama-31": (0.3219, "meta", 0.05),
        "mistral-v03": (0.0975, "mistral", 0.02),
        "length": (0.0481, "none", 0.01),
    }
    judges = [
        LUNA | FREE | {"name": name, "model": name, "family": family, "price": {"input": price, "output": price}}
        for name, (_, family, price) in offered.items()
    ]
    summeval.install(empty)
    empty.configure(lab={"concurrency": 64}, max_cost_usd=100)
    empty.scorer(judges=judges[:2], candidates=judges[2:], task=None, validation={"dataset_id": "d"})
    server.judge = summeval.replay_judges()
    result = json.loads(empty.launch("calibrate", "--json").stdout)
    found = result["judges"]
    assert {name: round(found[name]["value"], 4) for name in found} == {name: own[0] for name, own in offered.items()}
    assert [name for name in found if not found[name]["passes"]] == ["length", "mistral-v03"]
    balanced = sorted(round(own["length_check"]["balanced"]["value"], 2) for own in found.values())
    assert (balanced[0], balanced[1], balanced[-1]) == (0.5, 0.54, 0.7)
    assert result["recommended"] == ["gemini_flash", "gpt-4o"]


def test_gpt_4_passes_on_nq301_and_the_page_leads_to_its_cases(empty, server, request):
    server.judge = install_nq301(empty)
    empty.configure(lab={"concurrency": 64}, unvalidated=False)
    task = {"shows": {"references": "GOLD ANSWERS"}, "criteria": ["The answer agrees with a gold answer."]}
    judges = [LUNA | FREE | {"name": name, "model": name, "family": name} for name in ("gpt-4", "text-davinci-003")]
    empty.scorer(mode="checklist", judges=judges, task=task, validation={"dataset_id": "d"})
    assert [run["value"] for run in empty.calibrate().values()] == [0.670035, 0.647581] and len(
        server.calls
    ) == 2 * 1395
    empty.build(preview=True)
    page = request.getfixturevalue("page")  # only now: its event loop would stand in the way of buying
    page.goto((empty.root / ".rejudge/calibrated/s/calibration.html").as_uri())
    for figure, cases in (("passes 87.84%", "2,029"), ("fails 82.51%", "698"), ("fails 281", "281")):
        page.click(f"#judge-0 >> text={figure}")
        assert page.inner_text("#count") == f"{cases} of 3,156 cases"


def test_tau_bench_s_rewards_can_validate_a_judge(empty, server):
    empty.configure(lab={"concurrency": 64}, unvalidated=False)
    empty.rejudge("import", DATA / "tau-bench/gpt-4o-airline.json", "--dataset-id", "d")
    (run,) = load_runs(Project(empty.root), "d")["gpt-4o-airline"]
    rewards = {output.text: output.fields["reward"] for tries in load_samples(run).values() for output in tries}
    server.judge = lambda call: {"verdicts": [{"criterion": 1, "reason": "So.", "met": rewards[call.shown[0]] == 1}]}
    task, validation = {"criteria": ["The task was done."]}, {"dataset_id": "d", "accept": "construction"}
    empty.scorer(mode="checklist", judges=(LUNA | FREE, QWEN | FREE), task=task, validation=validation)
    assert empty.calibrate()["luna"]["pass_rates"] == {"right": 84, "wrong": 116, "right_passed": 1, "wrong_passed": 0}
    empty.build().expect(0, "s (validated)", "by construction")


def test_rouge_1_against_the_experts(empty, summeval):
    summeval.install(empty, tagged=False)
    empty.write("data/scorers/r.yaml", {"scorer_id": "r", "kind": "code", "dataset_id": "d", "metric": "rouge1"})
    empty.rejudge("calibrate", "--scorer", "r").expect(0, "kendall_tau 0.144,")
    empty.edit("data/scorers/r.yaml", "kind:", "validation: {dataset_id: d}\nkind:")
    empty.build("rescored_runs")
    assert (
        round(json.loads((empty.root / "data/runs-rescored/r/summary.json").read_text())["validation"]["value"], 4)
        == 0.1442
    )


def test_the_experts_separate_few_neighbours(summeval):
    scores = np.array(
        [[fmean(summeval.overall(i, arm, e) for e in EXPERTS) for i in summeval.ids] for arm in summeval.arms]
    )
    scores = scores[scores.mean(1).argsort()]
    pairs = list(combinations(range(16), 2))
    apart = adjust_holm(np.array([flip_signs(scores[a] - scores[b], np.arange(100)) for a, b in pairs])) <= 0.05
    assert (
        abs(apart.sum() - 89) <= 1 and sum(found for found, (a, b) in zip(apart, pairs, strict=True) if b == a + 1) == 2
    )


@pytest.mark.parametrize(
    ("subset", "figures", "code"),
    [
        ("Natural", {"GPT-4": (0.955, 0.95), "ChatGPT": (0.815, 0.71)}, 0),
        ("Neighbor", {"GPT-4": (0.787, 0.933), "ChatGPT": (0.194, 0.716)}, 3),
    ],
)
def test_llmbar_s_recorded_judges(study, server, subset, figures, code):
    pairs = json.loads((DATA / f"llmbar/{subset}/dataset.json").read_text())
    replies = {}
    for reply in read_lines(f"llmbar/{subset}/replies.jsonl"):
        if reply["strategy"] == "Vanilla":
            pair, order = pairs[reply["index"]], "21" if reply["swapped"] else "12"
            said = {"better": order.index(reply["winner"]) + 1} if reply["winner"] else reply["reply"]
            replies[reply["judge"], pair["input"], *(pair[f"output_{n}"] for n in order)] = said
    server.judge = lambda call: replies.get((call.model, call.source, *call.shown), {"better": 1})
    study.rejudge("import", DATA / f"llmbar/{subset}/dataset.json", "--dataset-id", "llmbar")
    study.configure(unvalidated=False)
    study.scorer(
        mode="pairwise",
        judges=[LUNA | {"name": m, "model": m, "family": m} for m in figures],
        validation={"dataset_id": "llmbar"},
    )
    study.launch("calibrate", "--write")
    runs = study.calibrate()
    assert {name: (round(run["value"], 3), round(run["position"]["held"], 3)) for name, run in runs.items()} == figures
    result = study.snakemake("judged_runs", code=code)
    assert ("judge `ChatGPT`: its pair_agreement does not beat chance" in result.text) == bool(code)
    assert "judge `GPT-4`: its" not in result.text


def test_an_audit_finds_and_removes_a_planted_bias(empty, server, summeval):
    summeval.install(empty)
    empty.edit("data/runs/d-M11/run.yaml", "arm:", "family: openai\narm:")
    empty.scorer(judges=(LUNA | FREE, QWEN | FREE), task=None)

    def favour(call):
        given = [(summeval.identify(text), "expert_1" if call.model == "qwen-x" else "expert_2") for text in call.shown]
        bonus = 2 * (call.model == "gpt-6-luna")
        return answer(
            call,
            [
                {d: min(s + bonus * (key[1] == "M11"), 5) for d, s in summeval.ratings[*key, e].items()}
                for key, e in given
            ],
        )

    server.judge = favour
    empty.rejudge("audit", "--scorer", "s", "--items", 30)
    for expert in EXPERTS:
        empty.fill_sheet(expert, lambda row, expert=expert: summeval.ratings[*summeval.identify(row["output"]), expert])
    empty.snakemake("judged_runs")
    summary = empty.summary()
    truth = {
        arm: fmean(summeval.overall(item, arm, e) for item in summeval.ids for e in EXPERTS) for arm in summeval.arms
    }
    favoured, judges = summary["arms"]["M11"], summary["audit"]["judges"]
    assert (
        favoured["ci"][0] > truth["M11"]
        and favoured["corrected"]["ci"][0] < truth["M11"] < favoured["corrected"]["ci"][1]
    )
    assert favoured["gap"]["ci"][0] > 0.2 and judges["luna"]["self_preference"]["ci"][0] > 0.5
    assert (
        sum(a["corrected"]["ci"][0] < truth[name] < a["corrected"]["ci"][1] for name, a in summary["arms"].items())
        >= 14
    )


@pytest.mark.parametrize(
    ("path", "arms", "items"),
    [
        ("alpaca-eval", 2, 8),
        ("arena-hard", 2, 20),
        ("inspect/popularity.eval", 1, 10),
        ("inspect/current_zstd.eval", 1, 10),
        ("inspect/arc_qwen.json", 1, 3),
        ("lm-eval", 1, 10),
        ("promptfoo/results.json", 4, 3),
        ("summeval", 3, 2),
    ],
)
def test_every_sample_export_imports_and_builds(empty, path, arms, items):
    empty.rejudge("import", DATA / "exports" / path, "--dataset-id", "d")
    empty.rejudge("new-scorer", "--dataset-id", "d", "--scorer", "s")
    empty.build()
    assert (len(empty.summary()["arms"]), empty.summary()["items"]["scored"]) == (arms, items)
    assert "wrote" not in empty.rejudge("import", DATA / "exports" / path, "--dataset-id", "d").text
    empty.rejudge("validate")
