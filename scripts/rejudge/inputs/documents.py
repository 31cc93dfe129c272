"""Reading YAML, and checking it against a schema.

Every scalar is read as text and becomes a number or a boolean only where the schema asks for one. So
`arm: no` and `arm: 1.10` mean what they say, and `--config unvalidated=false` is false.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

import yaml

from rejudge.errors import InputError, name_some
from rejudge.files import BUNDLE
from rejudge.hashing import hash_bytes, hash_value
from rejudge.inputs import limits
from rejudge.inputs.folders import describe_unreadable

if TYPE_CHECKING:
    from jsonschema import ValidationError

Document = dict[str, Any]

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_KINDS = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}
_KINDS |= {"array": "a list", "object": "a mapping of keys to values"}


@contextmanager
def reading(path: Path, limit: int) -> Iterator[None]:
    """Check a file's size, and name it in any failure to read it."""
    limits.check_size(path, limit)
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8).") from None
    except OSError as error:
        raise describe_unreadable(path, error) from None


def read_text(path: Path, limit: int = limits.DOCUMENT_BYTES) -> str:
    with reading(path, limit), open_text(path) as handle:
        return handle.read()


def open_text(path: Path) -> TextIO:
    """UTF-8, or the UTF-16 that Excel and PowerShell write. A byte order mark is dropped."""
    handle = path.open("rb")
    return TextIOWrapper(handle, json.detect_encoding(handle.peek(4)[:4]))


@cache
def load_schema(name: str) -> Document:
    schema: Document = json.loads((BUNDLE / "schemas" / f"{name}.schema.json").read_bytes())
    return schema


def read_yaml(path: Path) -> Document:
    text = read_text(path)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.YAML_DEPTH:
                raise InputError(f"{path}: it is nested deeper than the limit of {limits.YAML_DEPTH}. Flatten it.")
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML ({getattr(error, 'problem', error)}). "
            "Indent with spaces, and quote text that has a colon or starts with one of * { [ @ %."
        ) from None
    document = _Builder(path).build(root, 0) if root else None
    if not isinstance(document, dict | None):
        raise InputError(f"{path}: write it as lines of `key: value`.")
    return document or {}


class _Builder:
    """Turns YAML nodes into text, lists and mappings, counting what aliases expand to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.nodes = 0

    def refuse(self, node: yaml.Node, problem: str) -> NoReturn:
        raise InputError(f"{self.path}, line {node.start_mark.line + 1}: {problem}")

    def build(self, node: yaml.Node, depth: int) -> Any:
        self.nodes += 1
        if self.nodes > limits.YAML_NODES or depth > limits.YAML_DEPTH:
            self.refuse(node, f"it expands past the limit of {limits.YAML_NODES:,} values. Use fewer aliases.")
        if isinstance(node, yaml.ScalarNode):
            if re.search("[\ud800-\udfff\0]", node.value):
                self.refuse(node, "it escapes a NUL or half of a character. Write the character itself.")
            return None if not node.style and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.build(inner, depth + 1) for inner in node.value]
        mapping: Document = {}
        for key_node, value_node in node.value:
            key = self.build(key_node, depth + 1)
            if not isinstance(key, str):
                self.refuse(key_node, "a key must be text. Put it in quotes.")
            if key in mapping:
                self.refuse(key_node, f"the key `{key}` is repeated. Keep one.")
            mapping[key] = self.build(value_node, depth + 1)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                self.refuse(node, "`<<` takes an alias of a mapping.")
            mapping = defaults | mapping
        return mapping


# Hashes of the documents that met their schema. The workflow hands them to its jobs, which read the same files, and
# then need not import jsonschema: that would be a fifth of a small job.
PASSED: set[str] = set()


def _find_faults(document: object, schema: Document, schema_path: str) -> "list[ValidationError]":
    if (key := hash_bytes(ascii([schema_path, document]).encode())) in PASSED:
        return []
    from jsonschema import Draft202012Validator

    if not (faults := list(Draft202012Validator(schema).iter_errors(document))):
        PASSED.add(key)
    return faults


def check(document: Document, schema_name: str, origin: object, part: str = "") -> Document:
    """Coerce a document by its schema, fill in defaults, and refuse it with all its faults at once.

    `part` is the path to a schema inside the named one.
    """
    schema = load_schema(schema_name)
    for key in filter(None, part.split("/")):
        schema = schema[key]
    coerced: Document = _coerce(document, schema)
    if faults := sorted({_explain(error) for error in _find_faults(coerced, schema, f"{schema_name}/{part}")}):
        raise InputError("\n".join(f"{origin}: {fault}" for fault in faults[:20]))
    return coerced


def check_stored(document: object, schema_name: str, path: Path, name: str) -> None:
    """Refuse a file of ours that is not what the hash in its name says."""
    try:
        intact = hash_value(document) == name
    except ValueError:
        intact = False
    if not intact:
        raise InputError(f"{path}: it was edited: its content does not match its hash. Restore it from git.")
    if faults := _find_faults(document, load_schema(schema_name), schema_name):
        raise InputError(f"{path}: this rejudge cannot read it ({faults[0].message[:200]}). Upgrade rejudge.")


def _types(schema: Document) -> list[str]:
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _coerce(value: Any, schema: Document) -> Any:
    types = _types(schema)
    if isinstance(value, dict):
        known = schema.get("properties", {})
        other = schema.get("additionalProperties") or {}
        defaults = {key: inner["default"] for key, inner in known.items() if "default" in inner}
        given = {str(key): inner for key, inner in value.items() if inner is not None or key not in known}
        return {key: _coerce(inner, known.get(key, other)) for key, inner in (defaults | given).items()}
    if isinstance(value, list | tuple):
        return [_coerce(inner, schema.get("items", {})) for inner in value]
    word = str(value).strip().lower()
    if "boolean" in types and word in _BOOLEANS:
        return _BOOLEANS[word]
    if "number" in types or "integer" in types:
        if "integer" in types and re.fullmatch(r"[+-]?\d{1,15}(\.0+)?", word):
            return int(float(word))
        # As text, NaN and infinity fail the type check; as numbers they would pass every bound.
        return float(word) if re.fullmatch(r"[+-]?(\d{1,20}(\.\d*)?|\.\d+)(e[+-]?\d\d?)?", word) else str(value)
    return word if word in schema.get("enum", ()) else value


def _explain(error: "ValidationError") -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.absolute_path).lstrip(".")
    schema: Any = error.schema
    instance: Any = error.instance
    known = schema.get("properties", {})
    inside = f"{where}." if where else ""
    if error.validator == "additionalProperties":
        unknown = [key for key in instance if key not in known]
        close = get_close_matches(unknown[0].lower(), known, 1)
        remedy = f"Did you mean `{close[0]}`?" if close else f"The keys here are {', '.join(known)}."
        return f"unknown key {name_some(f'`{inside}{key}`' for key in unknown)}. {remedy}"
    if error.validator == "required":
        absent = [key for key in schema["required"] if key not in instance]
        return " ".join(f"`{inside}{key}` is missing. Add it: {known[key]['description']}" for key in absent)
    found = "the value" if schema.get("writeOnly") else repr(instance)[:80]  # a key may have been pasted there
    problem = error.message.replace(repr(instance), found)
    if error.validator == "type":
        problem = f"found {found}, but it must be {' or '.join(_KINDS.get(kind, kind) for kind in _types(schema))}"
    elif error.validator == "pattern":
        problem = f"{found} is not allowed"
    return f"`{where}`: {problem}. {schema.get('description', '')}".rstrip()
