"""promptfoo's results, and the marks that it writes into the cells of its CSV files."""

import re
from typing import Any

from rejudge.importers.columns import PROMPTFOO_COLUMN
from rejudge.importers.exports import Export
from rejudge.importers.imported import Imported, keep_fields, name_by_content
from rejudge.inputs.dataset import Item
from rejudge.inputs.documents import Document
from rejudge.inputs.tables import Row

_MARK = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \((-?\d+\.\d\d)(?:, [^\n]*?\d)?\))?(?:\n\n| |$)")
_REASON = re.compile(r"(.*?)(?:^|\n\n)(?:Pass|Fail) Reason: (.*)", re.DOTALL)


def _list_results(export: Export) -> Any:
    results = export.top.get("results")
    return results.get("results") if isinstance(results, dict) else results


def is_results(export: Export) -> bool:
    results = _list_results(export)
    first = results[0] if isinstance(results, list) and results else None
    return isinstance(first, dict) and first.keys() >= {"provider", "prompt", "vars"}


def read_results(export: Export, imported: Imported) -> None:
    """An arm is a provider with a prompt. An item is a test's variables, so tests may be reordered or added."""
    results = _list_results(export)
    several_prompts = len({result["prompt"]["label"] for result in results}) > 1
    columns: dict[str, object] = {}
    for number, result in sorted(enumerate(results, 1), key=lambda entry: entry[1].get("testIdx", 0)):
        row, provider = Row(export.path, f"result {number}", result), result["provider"]
        item_id = _add_item(row, imported)
        label = provider.get("label") or provider["id"]
        label = f"{label} | {result['prompt']['label']}" if several_prompts else label
        arm = imported.options.arm or row.as_text("arm", label)
        arm = arm.strip() if len(arm) <= 200 else f"{arm[:180]}~{name_by_content(arm)}"
        if columns.setdefault(arm, result.get("promptIdx")) != result.get("promptIdx"):
            row.refuse(f"several providers or prompts would be the arm {arm!r}. Give each a `label`, and no --arm.")
        imported.runs[arm]["model"] = provider["id"].rpartition(":")[2] or provider["id"]
        response = dict(result.get("response") or {})
        output = response.pop("output", None)
        fields = row.others(("vars", "provider")) | {"response": response}
        imported.own_fields.update(fields)
        sample = imported.number_try(row, arm, item_id)
        short = None if output is None else row.as_text("output", output)
        imported.add_output(row, arm, item_id, output, fields, sample=sample, short=short)


def _add_item(row: Row, imported: Imported) -> str:
    variables = {name: row.as_text(name, value) for name, value in sorted(row.cells["vars"].items())}
    if not variables:
        row.refuse("the test has no `vars`, so nothing names its item. Give each test its variables.")
    source = "\n\n".join(text if len(variables) == 1 else f"{name}: {text}" for name, text in variables.items())
    fields = keep_fields(row.cells["vars"]) if len(variables) > 1 else {}
    return imported.add_item(row, Item(name_by_content(source), source, fields=fields))


def split_mark(column: str, cell: object) -> tuple[object, Document]:
    """The output in a cell, and promptfoo's own verdict on it as fields. A judge that saw `[PASS]` would follow it."""
    mark = _MARK.match(cell) if isinstance(cell, str) else None
    if not mark or not (mark[2] or PROMPTFOO_COLUMN.match(column)):
        return cell, {}
    text, fields = mark.string[mark.end() :], {"promptfoo_result": mark[1].lower(), "promptfoo_score": mark[2]}
    if reason := _REASON.fullmatch(text):
        text, fields["promptfoo_reason"] = reason.groups()
    return (None, fields | {"error": text}) if mark[1] == "ERROR" else (text, fields)
