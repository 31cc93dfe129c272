"""Public benchmarks in their own layouts: AlpacaEval, Arena-Hard, MT-Bench, SummEval and LLMBar."""

from typing import Any

from rejudge.importers.chats import read_content
from rejudge.importers.columns import ROLES
from rejudge.importers.exports import Export
from rejudge.importers.imported import Imported, Preference, Rating, keep_fields, name_by_content
from rejudge.importers.table import join_instruction
from rejudge.inputs.dataset import Item
from rejudge.inputs.tables import Row, fold

_SUMMEVAL = (
    "SummEval (Fabbri et al., TACL 2021; MIT), rated by its three experts. CNN and the Daily Mail own the articles."
)
_LLMBAR = "LLMBar (Zeng et al., ICLR 2024; MIT), labelled by its authors."


def _require(row: Row, column: str, remedy: str = "Fill it in.") -> str:
    text = row.text(column)
    return row.refuse(f"`{column}` is missing. {remedy}") if text is None else text


def _join_turns(turns: list[Any]) -> str:
    texts = [read_content(turn) or "" for turn in turns]
    return texts[0] if len(texts) == 1 else "\n\n".join(f"[Turn {n}]\n{text}" for n, text in enumerate(texts, 1))


def is_alpaca_eval(export: Export) -> bool:
    return export.has_keys("instruction", "output", "generator")


def read_alpaca_eval(export: Export, imported: Imported) -> None:
    for row in export.rows():
        source = join_instruction(instruction := _require(row, "instruction"), row.text("input"))
        item = Item(name_by_content(source), source, tags=row.texts("dataset"))
        item_id, arm = imported.add_item(row, item, short=instruction), imported.name_arm(row, row.get("generator"))
        fields = row.others(("instruction", "input", "dataset", "generator", "output"))
        imported.add_output(row, arm, item_id, row.get("output"), fields)


def is_questions(export: Export) -> bool:
    """The question file of Arena-Hard or MT-Bench."""
    fits = export.has_keys("uid", "prompt", "category") or export.has_keys("question_id", "turns")
    return fits and all(export.first.get(name) is None for name in ROLES["output"])


def read_questions(export: Export, imported: Imported) -> None:
    for row in export.rows():
        source = row.as_text("turns", _join_turns(row.get("turns") or [row.cells["prompt"]]))
        tags = tuple(sorted({*row.texts("category"), *row.texts("cluster")}))
        references = (row.as_text("reference", _join_turns(turns)),) if (turns := row.get("reference")) else ()
        fields = keep_fields(row.others(("uid", "question_id", "turns", "prompt", "category", "cluster", "reference")))
        item_id = row.optional_name("uid") or row.name("question_id")
        imported.add_item(row, Item(item_id, source, references, None, tags, fields))


def is_arena_hard(export: Export) -> bool:
    return export.has_keys("uid", "messages")


def read_arena_hard(export: Export, imported: Imported) -> None:
    for row in export.rows():
        messages, fields = row.cells["messages"], row.others(("uid", "model", "messages"))
        asked, answered = ([m["content"] for m in messages if m["role"] == role] for role in ("user", "assistant"))
        if any(m["role"] not in ("user", "assistant") or m.get("tool_calls") for m in messages):
            imported.note(
                f"{row.path.name} has system or tool messages. They are in the field `original_messages`; "
                "to have them judged, give --messages-column messages."
            )
            fields["messages"] = messages
        item_id = imported.add_item(row, Item(row.name("uid"), row.as_text("messages", _join_turns(asked))))
        arm = imported.name_arm(row, row.get("model"))
        imported.own_fields.update(("ans_id", "tstamp", "metadata"))
        imported.add_output(row, arm, item_id, _join_turns(answered) if answered else None, fields)


def is_mt_bench(export: Export) -> bool:
    return export.has_keys("question_id", "choices", "model_id")


def read_mt_bench(export: Export, imported: Imported) -> None:
    """Answers hold no questions. Those come from question.jsonl: given too, beside the answers, or a folder up."""
    for folder in () if imported.items else export.path.absolute().parents[:2]:
        if (folder / "question.jsonl").is_file():
            read_questions(Export(folder / "question.jsonl", imported), imported)
            break
    for row in export.rows():
        arm, fields = imported.name_arm(row, row.get("model_id")), row.others(("question_id", "choices", "model_id"))
        imported.own_fields.update(fields)
        for number, choice in enumerate(row.cells["choices"], 1):
            text = _join_turns(choice["turns"])
            imported.add_output(row, arm, row.name("question_id"), text, fields, sample=str(number), short=text)


def is_summeval(export: Export) -> bool:
    return export.has_keys("decoded", "expert_annotations")


def read_summeval(export: Export, imported: Imported) -> None:
    """Only the experts' ratings become labels: the crowd's do not correlate with them."""
    imported.description |= {"labelled_by": "people", "credit": _SUMMEVAL}
    imported.own_fields.add("turker_annotations")
    for row in export.rows():
        source = _require(row, "text", "Use the annotation file that is paired with the articles.")
        item_id = imported.add_item(row, Item(row.name("id"), source, row.texts("references")))
        arm = row.name("model_id")
        fields = row.others(("id", "text", "references", "model_id", "decoded", "expert_annotations"))
        sample = imported.add_output(row, arm, item_id, row.get("decoded"), fields)
        for number, scores in enumerate(row.cells["expert_annotations"], 1):
            for dimension in scores:
                if (score := Row(row.path, row.place, scores).number(dimension)) is not None:
                    imported.add_rating(row, Rating(item_id, arm, sample, f"expert_{number}", fold(dimension)), score)


def is_llmbar(export: Export) -> bool:
    return export.has_keys("input", "output_1", "output_2", "label")


def read_llmbar(export: Export, imported: Imported) -> None:
    imported.description |= {"labelled_by": "people", "credit": _LLMBAR}
    for row in export.rows():
        source, first, second = (_require(row, column) for column in ("input", "output_1", "output_2"))
        fields = keep_fields(row.others(("input", "output_1", "output_2", "label")))
        item_id = imported.add_item(row, Item(name_by_content(source, first, second), source, fields=fields))
        imported.add_output(row, "output_1", item_id, first, may_repeat=True)
        imported.add_output(row, "output_2", item_id, second, may_repeat=True)
        if (label := row.number("label")) not in (1, 2):
            row.refuse(f"`label` is {label}. Write 1 or 2.")
        pair = Preference(item_id, "authors", "output_1", None, "output_2", None)
        imported.preferences[pair] = {"winner": "output_1" if label == 1 else "output_2"}
