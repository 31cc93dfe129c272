"""The job `check`."""

import json
from collections.abc import Sequence
from pathlib import Path

from rejudge.display import say
from rejudge.errors import RejudgeError
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import load_scorer
from rejudge.results.check import check_summary


def check_results(project: Project, summaries: Sequence[Path], log: list[str]) -> None:
    failed = 0
    for summary in (json.loads(path.read_bytes()) for path in summaries):
        findings = list(check_summary(load_scorer(project, summary["scorer_id"]), summary))
        failed += sum(not passed for passed, _ in findings)
        for passed, finding in findings or [(True, f"{summary['status']}; it has no `thresholds`")]:
            log.append(f"{'ok    ' if passed else 'FAILED'} {summary['scorer_id']}: {finding}")
    say("\n".join(log))
    if failed:
        raise RejudgeError(f"{failed} of the checks failed.")
