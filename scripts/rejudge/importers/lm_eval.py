"""The samples files of lm-evaluation-harness."""

from rejudge.errors import name_some
from rejudge.importers.exports import Export
from rejudge.importers.imported import Imported
from rejudge.inputs.dataset import Item
from rejudge.inputs.tables import Row, read_json


def is_results(export: Export) -> bool:
    return "lm_eval_version" in export.top or "n-shot" in export.top


def is_samples(export: Export) -> bool:
    return export.has_keys("doc_id", "resps", "arguments")


def read_samples(export: Export, imported: Imported) -> None:
    """The model's name is only in the results file of the same run, which has the same time in its name."""
    results = export.path.with_name(f"results_{export.path.stem.rpartition('_')[2]}.json")
    arm = imported.name_arm(export.first, read_json(results).get("model_name") if results.is_file() else None)
    for row in export.rows():
        if not isinstance((replies := row.cells["resps"][0])[0], str):
            row.refuse("this task scores likelihoods, so there is no text to judge. Import a generative task.")
        doc = dict(row.cells.get("doc") or {})
        item_id = _add_item(row, doc, imported)
        own = row.others(("doc_id", "doc", "target", "resps"))
        imported.own_fields.update(own)
        for number, reply in enumerate(replies, 1):  # each filter has a row, with the same raw replies
            imported.add_output(row, arm, item_id, reply, doc | own, sample=str(number), short=reply, may_repeat=True)


def _add_item(row: Row, doc: dict[str, object], imported: Imported) -> str:
    names = [name for name, cell in doc.items() if isinstance(cell, str)]
    choices = name_some(f"--source-column {name}" for name in names)
    if (column := imported.options.columns.get("source")) is None:
        arguments = row.cells["arguments"]
        source = arguments["gen_args_0"]["arg_0"] if isinstance(arguments, dict) else arguments[0][0]
    elif (source := doc.pop(column.removeprefix("doc."), None)) is None:
        row.refuse(f"`doc` has no field `{column}`. Give one of: {choices}.")
    remedy = (
        "A dataset holds one task, and each model's prompt has its own chat template. "
        f"Take the source from a field of `doc`, with one of: {choices or '--source-column NAME'}."
    )
    item = Item(row.name("doc_id"), row.as_text("source", source), row.texts("target"))
    return imported.add_item(row, item, remedy=remedy)
