"""Public benchmarks in their own layouts: AlpacaEval, Arena-Hard, MT-Bench, SummEval and LLMBar."""

from collections.abc import Iterable

from rejudge.importers.imported import Imported, Options, join_turns, name_by_content
from rejudge.inputs.dataset import Item
from rejudge.inputs.tables import Row, fold, read_table

_SUMMEVAL = (
    "SummEval (Fabbri et al., TACL 2021; MIT), rated by its three experts. CNN and the Daily Mail own the articles."
)
_LLMBAR = "LLMBar (Zeng et al., ICLR 2024; MIT), labelled by its authors."


def _require(row: Row, column: str, remedy: str = "Fill it in.") -> str:
    text = row.text(column)
    return row.refuse(f"`{column}` is missing. {remedy}") if text is None else text


def read_alpaca_eval(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    for row in rows:
        source = _require(row, "instruction")
        item_id = imported.add_item(row, Item(name_by_content(source), source, tags=row.texts("dataset")))
        imported.add_output(row, imported.name_arm(row, options, row.get("generator")), item_id, row.get("output"))


def read_questions(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    """The question file of Arena-Hard or MT-Bench."""
    for row in rows:
        source = row.as_text("turns", join_turns(row.get("turns") or [row.cells["prompt"]]))
        tags = tuple(sorted({*row.texts("category"), *row.texts("cluster")}))
        references = (row.as_text("reference", join_turns(turns)),) if (turns := row.get("reference")) else ()
        imported.add_item(row, Item(row.optional_name("uid") or row.name("question_id"), source, references, tags=tags))


def read_arena_hard(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    for row in rows:
        asked, answered = (
            [m["content"] for m in row.cells["messages"] if m["role"] == r] for r in ("user", "assistant")
        )
        item_id = imported.add_item(row, Item(row.name("uid"), row.as_text("messages", join_turns(asked))))
        arm = imported.name_arm(row, options, row.get("model"))
        imported.add_output(row, arm, item_id, join_turns(answered) if answered else None)


def read_mt_bench(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    """Answers hold no questions. Those come from question.jsonl: given too, beside the answers, or a folder up."""
    for number, row in enumerate(rows):
        for folder in row.path.absolute().parents[:2] if number == 0 and not imported.items else ():
            if (folder / "question.jsonl").is_file():
                read_questions(read_table(folder / "question.jsonl"), options, imported)
                break
        arm = imported.name_arm(row, options, row.get("model_id"))
        imported.add_output(row, arm, row.name("question_id"), join_turns(row.cells["choices"][0]["turns"]))


def read_summeval(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    """The experts' ratings only: the crowd's do not correlate with them."""
    imported.description |= {"labelled_by": "people", "credit": _SUMMEVAL}
    for row in rows:
        source = _require(row, "text", "Use the annotation file that is paired with the articles.")
        item_id, arm = (
            imported.add_item(row, Item(row.name("id"), source, row.texts("references"))),
            row.name("model_id"),
        )
        imported.add_output(row, arm, item_id, row.get("decoded"))
        for number, scores in enumerate(row.cells["expert_annotations"], 1):
            for dimension in scores:
                if (score := Row(row.path, row.place, scores).number(dimension)) is not None:
                    imported.labels.ratings[item_id, arm][f"expert_{number}", fold(dimension)] = score


def read_llmbar(rows: Iterable[Row], options: Options, imported: Imported) -> None:
    imported.description |= {"labelled_by": "people", "credit": _LLMBAR}
    for row in rows:
        source, first, second = (_require(row, column) for column in ("input", "output_1", "output_2"))
        item_id = imported.add_item(row, Item(name_by_content(source, first, second), source))
        imported.add_output(row, "output_1", item_id, first, may_repeat=True)
        imported.add_output(row, "output_2", item_id, second, may_repeat=True)
        if (label := row.number("label")) not in (1, 2):
            row.refuse(f"`label` is {label}. Write 1 or 2.")
        imported.labels.prefer(item_id, "authors", "output_1", "output_2", float(label == 1))
