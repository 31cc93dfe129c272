"""Calibrate a rubric judge, then hold some summaries to a minimum.

    python eval_judge.py                     offline, with the fake judge
    python eval_judge.py openai gpt-6-luna   with a real one

The texts are model-written and their labels are given by construction. Use people's labels for real work.
"""

import asyncio
import sys

from rejudge import Case, JudgeMetric, LlmJudge, Rubric, Threshold, measure

RUBRIC = Rubric(
    name="faithfulness",
    version=1,
    criterion="Does the source support what the summary says?",
    levels={1: "It is mostly invented.", 2: "It mixes facts with inventions.", 3: "The source supports all of it."},
)
TOWNS = ["Ashby", "Calder", "Saltby", "Marden", "Holt", "Kirby", "Lydd", "Norham", "Otley", "Penrith"]


def write_case(town: str, label: int) -> Case:
    fact = f"The library in {town} will open on Sundays from March"
    outputs = {1: "Pirates burned every ship yesterday.", 2: f"{fact}, despite riots.", 3: f"{fact}."}
    return Case(f"{town}-{label}", outputs[label], source=f"{fact}, the council said.", label=label)


async def main(provider: str = "fake", model: str = "judge-1") -> None:
    labelled_examples = [write_case(town, label) for town in TOWNS for label in (1, 2, 3)]
    suite = [write_case(town, 3) for town in ("Fenwick", "Orrin", "Thorne")]
    result = {case.case_id: case.output for case in suite}  # what the system under test wrote

    judge = LlmJudge(provider, model=model, rubric=RUBRIC, reasons=True)
    calibration = await judge.calibrate(labelled_examples)
    scores = await asyncio.gather(*(judge.score(case) for case in suite))
    metric = JudgeMetric(calibration, scores)  # raises unless the judge cleared its floor
    report = measure(suite, result, (metric,), thresholds=(Threshold(metric=metric.name, minimum=2.5),))

    print(f"{judge.stamp}: kappa {calibration.kappa:.2f} on {calibration.n} cases")
    print(f"{metric.name} {report.metrics[metric.name].mean:.2f}: {'passed' if report.passed else 'missed'}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
