"""Telling formats apart, by what a file holds."""

from collections.abc import Callable
from pathlib import Path

from rejudge.errors import InputError
from rejudge.importers import benchmarks, inspect_logs, labels, lm_eval, promptfoo, table, tau_bench
from rejudge.importers.exports import SUFFIXES, Export
from rejudge.importers.imported import Imported
from rejudge.inputs.folders import list_folder

# A format's name, whether a file is of it, and its reader. The first match counts.
FORMATS: list[tuple[str, Callable[[Export], bool], Callable[[Export, Imported], None]]] = [
    ("inspect", inspect_logs.is_log, inspect_logs.read_log),
    ("lm-eval results; the outputs are in its samples files", lm_eval.is_results, lambda *_: None),
    ("promptfoo", promptfoo.is_results, promptfoo.read_results),
    ("lm-eval", lm_eval.is_samples, lm_eval.read_samples),
    ("tau-bench", tau_bench.is_results, tau_bench.read_results),
    ("summeval", benchmarks.is_summeval, benchmarks.read_summeval),
    ("llmbar", benchmarks.is_llmbar, benchmarks.read_llmbar),
    ("alpaca-eval", benchmarks.is_alpaca_eval, benchmarks.read_alpaca_eval),
    ("arena-hard", benchmarks.is_arena_hard, benchmarks.read_arena_hard),
    ("mt-bench", benchmarks.is_mt_bench, benchmarks.read_mt_bench),
    ("questions", benchmarks.is_questions, benchmarks.read_questions),
    ("ratings", labels.is_ratings, labels.read_ratings),
    ("preferences", labels.is_preferences, labels.read_preferences),
    ("table", lambda _: True, table.read_rows),
]


def read_file(path: Path, imported: Imported) -> str:
    """Add a file to what is imported, and return its format."""
    try:
        export = Export(path, imported)
        name, _, read = next(entry for entry in FORMATS if entry[1](export))
        read(export, imported)
    except RecursionError:
        raise InputError(f"{path}: a row is nested too deeply. Flatten it.") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: it looks like a known format, but a part is missing or of another shape ({error!r}). "
            "Export it again, or import it as a table by naming its columns."
        ) from None
    return name


def list_files(path: Path, imported: Imported, depth: int = 2) -> list[Path]:
    """A file itself, or the files to read in a folder. A folder that has none is searched through its folders."""
    if not path.is_dir():
        return [path]
    entries = [entry for entry in list_folder(path) if not entry.name.startswith("~$")]  # Excel's lock files
    files = [entry for entry in entries if entry.suffix.lower() in SUFFIXES and not entry.is_dir()]
    # A workbook beside other tables tends to be their origin, and a text file a note on them.
    chosen = [file for file in files if file.suffix.lower() not in (".xlsx", ".txt")]
    stems = {file.stem for file in chosen}
    if stems >= {"items", "outputs"} and stems & {"ratings", "preferences"}:
        chosen = [file for file in chosen if file.stem in ("items", "outputs", "ratings", "preferences")]
    chosen = chosen or [file for file in files if file.suffix.lower() == ".xlsx"]
    if not chosen and depth:
        chosen = [file for entry in entries if entry.is_dir() for file in list_files(entry, imported, depth - 1)]
    for file in files if chosen else ():
        if file not in chosen:
            imported.note(f"{file} was not read. To import it, name it.")
    return chosen or files
