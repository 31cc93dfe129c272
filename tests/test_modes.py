"""A mode is one class and one entry in `MODES`."""

import pytest
from rejudge.errors import InputError
from rejudge.inputs.project import Project
from rejudge.modes import MODES
from rejudge.modes.grade import Grade
from rejudge.plan.scorers import load_scorer
from support.study import RUBRIC

FAKES = [{"name": name, "provider": "fake", "model": name, "family": name} for name in ("fake-a", "fake-b")]


class Couples(Grade):
    name = "couples"
    metric = "couple_tau"
    guidance = "Score these two."
    default_block = 2

    def check_protocol(self, protocol):
        if not protocol.blinding:
            yield "couples are judged blind."


def test_a_new_mode_builds_with_its_own_name_block_and_rules(study, monkeypatch):
    monkeypatch.setitem(MODES, "couples", Couples)
    study.dataset(arms="abcd")
    study.scorer(mode=" Couples", judges=FAKES, protocol={"position_check_fraction": 1, "noise_check_fraction": 1})
    study.build()
    summary = study.summary()
    assert summary["mode"] == "couples" and sorted(summary["arms"]) == list("abcd")
    assert b"seeing up to 2 outputs at a time" in study.results("s")["report.html"]
    study.rejudge("audit", "--scorer", "s", "--items", 2).expect(0, "8 rows")

    study.scorer(mode="couples", judges=FAKES, protocol={"blinding": False})
    study.build(code=2).expect(2, "data/scorers/s.yaml: couples are judged blind.")
    study.scorer(mode="couples", validation={"dataset_id": "d", "mode": "COUPLES", "metric": "Couple_Tau"})
    validation = load_scorer(Project(study.root), "s").validation
    assert (validation.mode, validation.metric) == ("couples", "couple_tau")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mode": "rank"}, "`mode` is 'rank'. Write one of grade, pick, pairwise, checklist."),
        ({"validation": {"dataset_id": "d", "mode": "rank"}}, "`validation.mode` is 'rank'. Write one of grade, pick"),
        ({"validation": {"dataset_id": "d", "metric": "f1"}}, "`validation.metric` is 'f1'. Write one of kappa, "),
        ({"mode": "pick", "task": {"rubric": RUBRIC}, "protocol": {"position_check_fraction": None}}, "mode: grade"),
    ],
)
def test_what_no_mode_offers_is_refused_with_the_choices(study, change, message):
    study.scorer(**change)
    with pytest.raises(InputError, match=f"s.yaml: .*{message}"):
        load_scorer(Project(study.root), "s")
