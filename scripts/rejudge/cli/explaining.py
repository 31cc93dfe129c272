"""`rejudge explain`: sort the judges' reasons for an arm's low scores into kinds of failure."""

import math
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from rejudge.cli.launching import describe_buying, launch, list_settings
from rejudge.display import format_table, say, say_json, tell
from rejudge.errors import InputError, name_some
from rejudge.explain.asking import Explainer
from rejudge.explain.cases import find_default_bar, list_low_outputs
from rejudge.explain.explanation import Explanation, Subject, write_explanation
from rejudge.inputs.config import load_config
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import Judge, JudgeScorer
from rejudge.plan.scorers import load_scorer
from rejudge.results.leaderboard import format_status
from rejudge.score.judgements import Judgements
from rejudge.workflow.judged import JudgedBuild
from rejudge.workflow.origin import open_results

_PROJECT = Project()


def describe_explain(command: ArgumentParser) -> None:
    command.add_argument("arm", metavar="ARM", help="the arm whose low scores to explain")
    low = command.add_mutually_exclusive_group()
    low.add_argument("--against", metavar="ARM", help="explain the outputs that scored below this arm's")
    low.add_argument(
        "--below",
        type=float,
        metavar="SCORE",
        help="explain the outputs below this score (default: three quarters up the scale, or a win rate of 0.5)",
    )
    command.add_argument("--scorer", help="a scorer's id (default: the only one that has judges)")
    command.add_argument("--judge", help="which of its judges or candidates to ask (default: the first judge by name)")
    describe_buying(command, gate=False)
    command.add_argument("--json", action="store_true", help="print JSON")


def explain(arguments: Namespace) -> int:
    build = _open_judged(arguments.scorer)
    judgements = Judgements.load(build.results / "judgements.parquet")
    subject, judge = _choose_subject(arguments, build.scorer, judgements), _choose_judge(build.scorer, arguments.judge)
    low = list_low_outputs(build.plan, judgements, subject)
    if not low.outputs:
        tell(f"None of the {low.total:,} outputs of {subject.arm} {subject.describe()}. Nothing is explained.")
        if arguments.json:
            say_json(_describe(build, Explanation(subject, judge.model, low.hash(), low.total, (), ())))
        return 0
    explainer = Explainer(_PROJECT, load_config(_PROJECT, list_settings(arguments)), build.plan, judge, subject, low)
    if arguments.dry_run:
        say(explainer.preview())
        return 0
    explanation = explainer.explain()
    path = write_explanation(_PROJECT, build.name, explanation)
    code = _rebuild_report(build)
    if arguments.json:
        say_json(_describe(build, explanation))
    else:
        say(f"\n{_format(build, explanation)}\nCommit {path} with the new verdicts, so that clones have it too.")
        say(f"Each kind leads to its items in {build.results / 'report.html'}")
    return code


def _open_judged(scorer_id: str | None) -> JudgedBuild:
    if not scorer_id:
        judged = [name for name in _PROJECT.scorer_ids() if isinstance(load_scorer(_PROJECT, name), JudgeScorer)]
        if len(judged) != 1:
            raise InputError(f"Give --scorer (one of: {name_some(judged, 40) or 'none yet'}).")
        scorer_id = judged[0]
    if not isinstance(build := open_results(_PROJECT, scorer_id), JudgedBuild):
        raise InputError(f"{build.scorer.path}: a code scorer gives no reasons. Choose a scorer that has judges.")
    return build


def _choose_subject(arguments: Namespace, scorer: JudgeScorer, judgements: Judgements) -> Subject:
    for arm in (arguments.arm, arguments.against):
        if arm is not None and arm not in judgements.arms:
            raise InputError(
                f"There is no arm {arm!r} in these results. The arms are: {name_some(judgements.arms, 40)}."
            )
    if arguments.arm == arguments.against:
        raise InputError(f"{arguments.arm!r} cannot be explained against itself. Name another arm.")
    if arguments.below is not None and not math.isfinite(arguments.below):
        raise InputError(f"--below is {arguments.below}. Give a score, such as {find_default_bar(judgements):g}.")
    if judgements.rows["reason"].is_null().all():
        raise InputError(
            f"{scorer.path}: its judges gave no reasons to explain from. Set `reasons: true` under "
            "`task`, and build again. That is a new question: preview its cost with `rejudge judge-score -n`."
        )
    if arguments.against is not None:
        return Subject(arguments.arm, against=arguments.against)
    return Subject(arguments.arm, below=find_default_bar(judgements) if arguments.below is None else arguments.below)


def _choose_judge(scorer: JudgeScorer, name: str | None) -> Judge:
    judges = {judge.name: judge for judge in (*scorer.candidates, *scorer.judges)}
    if name is not None and name not in judges:
        raise InputError(f"{scorer.path} has no judge or candidate {name!r}. It has: {name_some(sorted(judges))}.")
    return scorer.judges[0] if name is None else judges[name]


def _rebuild_report(build: JudgedBuild) -> int:
    """The results are current, so only the page is made again, under the status that they already have."""
    settings = Namespace(cores="1", no_calls=True, unvalidated=True, **build.selection)
    return launch("judged_runs", settings, [build.scorer], quietly=True)


def _describe(build: JudgedBuild, explanation: Explanation) -> dict[str, object]:
    return {
        "scorer_id": build.name,
        "status": build.gate.status,
        **asdict(explanation.subject),
        "labelled_by": "model",
        "model": explanation.model,
        "outputs": {"low": len(explanation.assignments), "total": explanation.outputs},
        "kinds": [asdict(group) | {"count": len(group.item_ids)} for group in explanation.list_groups()],
    }


def _format(build: JudgedBuild, explanation: Explanation) -> str:
    groups, low = explanation.list_groups(), len(explanation.assignments)
    rows = [
        (g.name, f"{len(g.item_ids):,}", f"{len(g.item_ids) / low:.0%}", name_some(dict.fromkeys(g.item_ids), 3))
        for g in groups
    ]
    table = format_table(("kind (model-labelled)", "outputs", "share", "items"), rows, "lrrl")
    meanings = [f"{group.name}: {group.description}" for group in groups]
    if any(one.kinds is None for one in explanation.assignments):
        meanings.append("Ask again for those with `--retry-unparsed`, or choose another model with `--judge`.")
    title = f"{build.name} ({format_status(build.gate.status)})"
    return "\n".join([title, explanation.state_scope(), "", table, "", *meanings, ""])
