"""Telling formats apart, by what a file holds."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from rejudge.errors import InputError
from rejudge.importers import benchmarks, harnesses, inspect_logs, table
from rejudge.importers.imported import Imported, Options
from rejudge.inputs.tables import Row, list_rows, read_json

# Files of rows: the format's name, the keys that give it away, and its reader. The first match counts.
_ROW_FORMATS: list[tuple[str, set[str], Callable[[Iterator[Row], Options, Imported], None]]] = [
    ("lm-eval", {"doc_id", "resps", "arguments"}, harnesses.read_lm_eval),
    ("summeval", {"decoded", "expert_annotations"}, benchmarks.read_summeval),
    ("llmbar", {"input", "output_1", "output_2", "label"}, benchmarks.read_llmbar),
    ("alpaca-eval", {"instruction", "output", "generator"}, benchmarks.read_alpaca_eval),
    ("arena-hard", {"uid", "messages"}, benchmarks.read_arena_hard),
    ("mt-bench", {"question_id", "choices", "model_id"}, benchmarks.read_mt_bench),
    ("questions", {"uid", "prompt", "category"}, benchmarks.read_questions),
    ("questions", {"question_id", "turns"}, benchmarks.read_questions),
]


def read_file(path: Path, options: Options, imported: Imported) -> str:
    """Add a file to what is imported, and return its format. Naming an output column makes it a plain table."""
    try:
        return _read_file(path, options, imported)
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: it looks like a known format, but a part is missing or of another shape ({error!r}). "
            "Export it again, or import it as a table by naming its columns."
        ) from None


def _read_file(path: Path, options: Options, imported: Imported) -> str:
    if path.suffix.lower() == ".eval":
        inspect_logs.read_archive(path, options, imported)
        return "inspect"
    document = read_json(path) if path.suffix.lower() == ".json" else None
    if isinstance(document, dict):
        if "eval" in document:
            inspect_logs.read_log(path, document, options, imported)
            return "inspect"
        if "lm_eval_version" in document or "n-shot" in document:
            return "lm-eval results; the outputs are in its samples files"
        if "results" in document:
            harnesses.read_promptfoo(path, document, options, imported)
            return "promptfoo"
    rows = table.open_table(path, options) if document is None else list_rows(path, document)
    if (first := next(rows, None)) is None:
        raise InputError(f"{path}: it has no rows. Check the export.")
    is_table = "output" in options.columns or options.arm_columns is not None
    has_output = any(first.get(name) is not None for name in table.ROLES["output"])
    for name, keys, read in () if is_table else _ROW_FORMATS:
        if keys <= first.cells.keys() and not (name == "questions" and has_output):
            read(chain([first], rows), options, imported)
            return name
    table.read_rows(chain([first], rows), options, imported)
    return "table"
