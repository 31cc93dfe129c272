"""Results of promptfoo and of lm-evaluation-harness."""

from collections.abc import Iterable
from pathlib import Path

from rejudge.importers.imported import Imported, Options, name_by_content
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.tables import Row, read_json


def read_promptfoo(path: Path, document: Document, options: Options, imported: Imported) -> None:
    """An arm is a provider with a prompt. An item is a test's variables, so tests may be reordered or added."""
    results = document["results"]["results"] if isinstance(document["results"], dict) else document["results"]
    several_prompts = len({result["prompt"]["label"] for result in results}) > 1
    columns: dict[str, object] = {}
    seen = set()
    for number, result in sorted(enumerate(results, 1), key=lambda entry: entry[1].get("testIdx", 0)):
        row, provider = Row(path, f"result {number}", result), result["provider"]
        variables = {name: row.as_text(name, value) for name, value in sorted(result["vars"].items())}
        if not variables:
            row.refuse("the test has no `vars`, so nothing names its item. Give each test its variables.")
        source = "\n\n".join(text if len(variables) == 1 else f"{name}: {text}" for name, text in variables.items())
        item_id = imported.add_item(row, Item(name_by_content(source), source))
        label = provider.get("label") or provider["id"]
        arm = options.arm or row.as_text("arm", f"{label} | {result['prompt']['label']}" if several_prompts else label)
        arm = arm.strip() if len(arm) <= 200 else f"{arm[:180]}~{name_by_content(arm)}"
        if columns.setdefault(arm, result.get("promptIdx")) != result.get("promptIdx"):
            row.refuse(f"several providers or prompts would be the arm {arm!r}. Give each a `label`, and no --arm.")
        imported.runs[arm]["model"] = provider["id"].rpartition(":")[2] or provider["id"]
        if (arm, item_id) in seen:
            imported.notes.setdefault(f"{path.name} repeats tests; the first of each was imported.")
            continue
        seen.add((arm, item_id))
        imported.add_output(row, arm, item_id, (result.get("response") or {}).get("output"))


def read_lm_eval(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    """The model's name is only in the results file of the same run, which has the same time in its name."""
    arm = None
    for row in rows:
        if arm is None:
            results = row.path.with_name(f"results_{row.path.stem.rpartition('_')[2]}.json")
            arm = imported.name_arm(row, options, read_json(results).get("model_name") if results.is_file() else None)
        reply, arguments = row.cells["resps"][0][0], row.cells["arguments"]
        if not isinstance(reply, str):
            row.refuse("this task scores likelihoods, so there is no text to judge. Import a generative task.")
        prompt = arguments["gen_args_0"]["arg_0"] if isinstance(arguments, dict) else arguments[0][0]
        source = row.cells["doc"][options.columns["source"]] if "source" in options.columns else prompt
        item_id = imported.add_item(row, Item(row.name("doc_id"), row.as_text("source", source), row.texts("target")))
        imported.add_output(row, arm, item_id, reply, may_repeat=True)  # each filter repeats the raw reply
