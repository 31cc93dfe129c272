"""Public data as projects, and judges that replay its labels. None of it is copied into the repository."""

import csv
import json
import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support.server import answer
from support.study import ROOT

DATA = Path(os.environ.get("REJUDGE_TEST_DATA", ROOT.parent / "shared" / "data")).absolute()
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"no public data at {DATA}; set REJUDGE_TEST_DATA")
EXPERTS = ("expert_1", "expert_2", "expert_3")


def read_lines(path):
    return [json.loads(line) for line in (DATA / path).open()]


class SummEval:
    def __init__(self):
        self.items, self.outputs = read_lines("summeval/items.jsonl"), read_lines("summeval/outputs.jsonl")
        self.ids, self.arms = [item["item_id"] for item in self.items], sorted({row["arm"] for row in self.outputs})
        self.rows = list(csv.reader((DATA / "summeval/ratings.csv").open()))
        self.ratings = defaultdict(dict)
        for item, arm, rater, dimension, score in self.rows[1:]:
            self.ratings[item, arm, rater][dimension] = int(score)

    def overall(self, item, arm, rater):
        return sum(self.ratings[item, arm, rater].values()) / 4

    def install(self, study, name="d", raters=EXPERTS, tagged=True):
        """Several systems wrote the same summary, so a tag says whose each is."""
        study.write(f"data/datasets/{name}/items.jsonl", self.items)
        study.write(f"data/datasets/{name}/dataset.yaml", {"labelled_by": "people"})
        study.write(f"data/datasets/{name}/ratings.csv", [row for row in self.rows if row[2] in ("rater", *raters)])
        texts = {(row["item_id"], row["arm"]): row["output"] for row in self.outputs}
        for arm in self.arms:
            study.arm(arm, name, lambda item, arm=arm: f"[{item} {arm}] " * tagged + texts[item, arm])

    @staticmethod
    def identify(text):
        return re.match(r"\[(\S+) (\S+)\]", text).groups()

    def replay(self, raters_by_model):
        return lambda call: answer(
            call, [self.ratings[*self.identify(t), raters_by_model[call.model]] for t in call.shown]
        )

    def replay_judges(self):
        """The six real judges under their own names, and `length`, which ranks an article's summaries by length."""
        with (DATA / "summeval/llm_scores.csv").open() as handle:
            scores = {(row["item_id"], row["arm"], row["judge"]): row for row in csv.DictReader(handle)}

        def judge(call):
            if call.model == "length":
                lengths = sorted(map(len, call.shown))
                return answer(call, [1 + 5 * lengths.index(len(text)) // len(lengths) for text in call.shown])
            rows = [scores[*self.identify(text), call.model] for text in call.shown]
            return answer(call, [{name: int(row[name]) for name in list(row)[3:]} for row in rows])

        return judge


def install_nq301(study, name="d"):
    """Returns a judge that replays the recorded verdicts of the model that it is asked as."""
    items = read_lines("nq301/items.jsonl")
    study.write(f"data/datasets/{name}/items.jsonl", items)
    study.write(f"data/datasets/{name}/dataset.yaml", {"labelled_by": "people"})
    study.write(f"data/datasets/{name}/ratings.csv", (DATA / "nq301/ratings.csv").read_text())
    texts = {(row["arm"], row["item_id"]): row["output"] for row in read_lines("nq301/outputs.jsonl")}
    for arm in {arm for arm, _ in texts}:
        study.arm(arm, name, lambda item, arm=arm: texts[arm, item])
    sources = {item["item_id"]: item["source"] for item in items}
    replies = {(sources[row["item_id"]], row["output"]): row for row in read_lines("nq301/replies.jsonl")}

    def judge(call):
        said = replies[call.source, call.shown[0]][call.model]
        return {"verdicts": [{"criterion": 1, "reason": said["reason"] or "None given.", "met": said["correct"]}]}

    return judge
