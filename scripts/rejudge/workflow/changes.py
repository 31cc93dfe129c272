"""What changed since the last build, in words."""

import json
from collections.abc import Iterator
from contextlib import suppress

from rejudge.errors import name_some
from rejudge.inputs.documents import Document
from rejudge.workflow.build import Build
from rejudge.workflow.origin import read_origin

# These change with others, so they go unsaid beside them.
_FOLLOWERS = ("instructions", "runs", "groups and tags", "format", "families")


def describe_changes(build: Build) -> str:
    origin = read_origin(build.results)
    before = origin.facts if origin else _find_closest_set(build)
    if changes := list(_compare(before, json.loads(json.dumps(build.facts)))):
        return f"changed: {'; '.join(changes)}."
    if origin is None:
        return "no results here yet" + (", of a judging set that is stored." if before else ".")
    if origin.summary_id != build.summary_id:
        return "changed: rejudge's code."
    return "changed: the stored verdicts or the derived files, or unparsed replies are to be retried."


def _find_closest_set(build: Build) -> Document:
    """A fresh clone has no results, but it has the judging sets of earlier passes."""
    sets = []
    for path in sorted((build.project.data / "judging-sets").glob("*.json")) if build.kind == "judged" else ():
        with suppress(ValueError, OSError, TypeError, KeyError):
            if (manifest := json.loads(path.read_bytes()))["dataset_id"] == build.facts["dataset_id"]:
                sets.append(manifest)
    return min(sets, key=lambda manifest: len("".join(_compare(manifest, build.facts))), default={})


def _compare(before: Document, now: Document) -> Iterator[str]:
    changed = [key for key in before if before[key] != now.get(key)]
    for key in [key for key in changed if key not in _FOLLOWERS] or changed:
        if key not in ("arms", "items", "judges"):
            yield key
            continue
        old, new = before[key], now[key]
        edited = [name for name in new if name in old and old[name] != new[name]]
        if key == "judges":
            edited = [
                f"{name} ({', '.join(k for k in new[name] if new[name][k] != old[name].get(k))})" for name in edited
            ]
        for what, names in (
            ("added", new.keys() - old.keys()),
            ("removed", old.keys() - new.keys()),
            ("edited", edited),
        ):
            # An arm's hash covers all its outputs, so other items change it too.
            if names and not (key == "arms" and what == "edited" and before["items"].keys() != now["items"].keys()):
                yield f"{key} {what}: {name_some(sorted(names), 5)}"
