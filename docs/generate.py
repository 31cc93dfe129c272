"""Writes the manual's lists of commands and keys from their source: `python docs/generate.py`."""

import argparse
import json
import re
from pathlib import Path

from rejudge.cli.main import COMMANDS, build_parser
from rejudge.inputs.documents import load_schema

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def list_commands():
    (commands,) = [action.choices for action in build_parser()._actions if isinstance(action.choices, dict)]
    parts = []
    for name, (_, summary) in COMMANDS.items():
        formatter = argparse.HelpFormatter(name)
        rows = []
        for action in commands[name]._actions[1:]:  # after --help
            value = formatter._format_args(action, action.dest.upper())
            rows.append([f"`{' '.join([*action.option_strings[-1:], value]).strip()}`", action.help or ""])
        parts.append(f"### rejudge {name}\n\n{summary[0].upper()}{summary[1:]}.\n")
        parts += [write_table(["Argument", "Meaning"], rows)] if rows else []
    return "\n".join(parts)


def list_keys(schema, prefix=""):
    for key, inner in schema.get("properties", {}).items():
        default = inner.get("default")
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
        meaning = inner["description"].replace(" Use letters, digits, `_`, `.` and `-`.", "")
        if len(choices := inner.get("enum", ())) > 1:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
        yield [f"`{prefix}{key}`", "required" if key in schema.get("required", ()) else shown, meaning]
        if key == "candidates":  # its keys are those of `judges`
            continue
        for part, step in ((inner, "."), (inner.get("items"), "[]."), (inner.get("additionalProperties"), ".<name>.")):
            yield from list_keys(part or {}, f"{prefix}{key}{step}")


def fill(text):
    def generate(found):
        name = found[2]
        body = (
            list_commands()
            if name == "commands"
            else write_table(["Key", "Default", "Meaning"], list_keys(load_schema(name)))
        )
        return found[1] + body + found[3]

    return MARKED.sub(generate, text)


def list_pages():
    return [ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


if __name__ == "__main__":
    for page in list_pages():
        page.write_text(fill(page.read_text()))
