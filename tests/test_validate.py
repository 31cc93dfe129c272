"""`rejudge validate`"""

import json

from rejudge.hashing import hash_value


def test_every_problem_is_listed_at_once_and_nothing_is_touched(study, server):
    study.labelled()
    study.scorer(validation={"dataset_id": "gold"})
    run = study.calibrate()["luna"]
    study.build()
    study.rejudge("validate").expect(0, "No problems")
    forged = run | {"value": 0.99}
    study.write(f"data/validations/{hash_value(forged)}/run.json", forged)
    study.scorer("bad", protocol={"noise_check_fraction": 0})
    study.arm("gappy", text=lambda item: None if item == "i003" else "x")
    judging_set = study.edit(next(study.root.glob("data/judging-sets/*")), '"order_seed": 1', '"order_seed": 2')
    own = [path for path in study.verdict_files() if "qwen" in json.loads(path.read_text())["asked"]["model"]]
    study.edit(own[0], "quality", "Quality")
    moved = own[1].rename(own[1].with_name("0" * 32 + own[1].name[32:]))
    own[2].rename(own[2].with_name("copy.json"))
    before, _ = {path: path.read_bytes() for path in study.root.glob("data/**/*.*")}, server.take()
    study.rejudge("validate", code=1).expect(
        1,
        "bad.yaml: `protocol.noise_check_fraction` is 0",
        "'gappy' is missing an output for item_id i003",
        f"{judging_set.name}: it was edited",
        f"{own[0].name}: this verdict is damaged (its content does not match its name)",
        f"{moved.name}: this verdict is damaged (it answers another request",
        "copy.json: this is not a verdict's name",
        "its verdicts give another value",
    )
    assert before == {path: path.read_bytes() for path in study.root.glob("data/**/*.*")} and server.calls == []


def test_a_link_that_leads_nowhere_is_a_problem_among_the_others(study):
    places = ["scorers/t.yaml", "runs/gone", "datasets/d/references", "judging-sets", "validations", "judge-verdicts"]
    for place in places:
        (study.root / "data" / place).symlink_to("nowhere")
    study.rejudge("validate", code=1).expect(1, *places)
