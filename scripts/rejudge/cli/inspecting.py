"""`rejudge inspect`: one item, down to the replies behind its scores."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace

from rejudge.cli.reading import describe_reading, find_folder, read_summary
from rejudge.display import format_csv, format_number, say, say_exactly, say_json
from rejudge.errors import InputError, RejudgeError, name_some
from rejudge.files import round_floats
from rejudge.hashing import hash_value
from rejudge.inputs.config import load_config
from rejudge.inputs.documents import Document
from rejudge.inputs.project import Project
from rejudge.inputs.scorer import JudgeScorer
from rejudge.plan.judging_set import load_judging_set
from rejudge.plan.passes import Pass, plan_pass
from rejudge.plan.scorers import load_scorer
from rejudge.results.leaderboard import format_status
from rejudge.score.derived import read_runs
from rejudge.store.answers import read_answer
from rejudge.store.verdicts import Store


def describe_inspect(command: ArgumentParser) -> None:
    describe_reading(command, narrows=False)
    command.add_argument("item", help="the item's id")
    command.add_argument("--arm", help="only the calls that show this arm")


def inspect(arguments: Namespace) -> None:
    project, folder = Project(), find_folder(arguments)
    scores, summary = read_runs(folder), read_summary(folder)
    scorer = load_scorer(project, summary.get("scorer_id", folder.name))
    judging_set = load_judging_set(project, scorer, replace(load_config(project), arms=tuple(scores.arms), match=None))
    if isinstance(scorer, JudgeScorer) and hash_value(judging_set.describe(scorer)) != summary.get("set_id"):
        raise RejudgeError(f"{folder} is stale: its items or outputs have changed. Run `snakemake judged_runs` first.")
    ids = [item.item_id for item in judging_set.items]
    if arguments.item not in ids:
        raise InputError(f"There is no item {arguments.item!r} in this judging set. It has: {name_some(ids)}.")
    item = ids.index(arguments.item)
    row = scores.item_ids.index(arguments.item) if arguments.item in scores.item_ids else None
    shown = scores if scores.observed is None else replace(scores, values=scores.observed)
    by_arm = {arm: shown.column(arm) for arm in ([arguments.arm] if arguments.arm else scores.arms)}
    outputs = {  # with several tries, each has the arm's score on the item
        name: {scores.primary: None if row is None else round_floats(by_arm[arm][row]), "output": text}
        for name, arm, text in zip(judging_set.names, judging_set.arms, judging_set.outputs[item], strict=True)
        if arm in by_arm and text is not None
    }
    calls = (
        _list_calls(plan_pass(scorer, judging_set), Store(project.verdicts), item)
        if isinstance(scorer, JudgeScorer)
        else ()
    )
    found = {"scorer_id": scorer.scorer_id, "status": scores.status, "item_id": arguments.item}
    found |= {"source": judging_set.items[item].source, "outputs": outputs}
    found["calls"] = [call for call in calls if outputs.keys() & call["order"]]
    if arguments.json:
        say_json(found)
    elif arguments.csv:
        say_exactly(_format_csv(found))
    else:
        say("\n".join(_format(found, scores.primary)))


def _list_calls(plan: Pass, store: Store, item: int) -> Iterator[Document]:
    for block in plan.blocks(item):
        if block.requests:
            prompt = block.requests[0].prompt
            replies = [
                {
                    "judge": request.judge.name,
                    "reply": verdict.reply,
                    "reasoning": verdict.reasoning,
                    "attempt": verdict.attempt,
                    "counts": verdict == reading.verdict and not reading.cause,
                    "unparsed": reading.cause if verdict == reading.verdict else None,
                    "model": verdict.model,
                    "verdict": store.locate(name),
                }
                for request in block.requests
                for reading in [read_answer(store, request)]
                for name in store.names(request.key)
                for verdict in [store.read_file(name)]
            ]
            order = [plan.judging_set.names[arm] for arm in block.arms]
            messages = {"system": prompt.question.instructions, "user": prompt.prefix + prompt.rest}
            yield {"check": block.check, "order": order, **messages, "replies": replies}


def _format_csv(found: Document) -> str:
    """A row for each reply."""
    columns = ("check", "order", "judge", "reply", "unparsed", "model", "verdict", "system", "user", "status")
    rows = (
        call | reply | {"order": " | ".join(call["order"]), "status": found["status"]}
        for call in found["calls"]
        for reply in call["replies"]
    )
    return format_csv(columns, ([row[key] for key in columns] for row in rows))


def _format(found: Document, primary: str) -> Iterator[str]:
    yield f"{found['scorer_id']}, item {found['item_id']} ({format_status(found['status'])})"
    yield f"\n== Source\n{found['source']}"
    for arm, output in found["outputs"].items():
        yield f"\n== {arm}: {primary} {format_number(output[primary])}\n{output['output']}"
    if found["calls"]:
        yield f"\n== The system message of every call\n{found['calls'][0]['system']}"
    for call in found["calls"]:
        yield f"\n== Call ({call['check']}), showing {', '.join(call['order'])}\n{call['user']}"
        for reply in call["replies"]:
            state = "" if reply["counts"] else f", unparsed: {reply['unparsed']}" if reply["unparsed"] else ", not used"
            yield f"\n-- {reply['judge']}, attempt {reply['attempt']}{state} ({reply['verdict']})\n{reply['reply']}"
            if reply["reasoning"]:
                yield f"Its reasoning: {reply['reasoning']}"
