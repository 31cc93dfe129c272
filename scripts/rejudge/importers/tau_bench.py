"""tau-bench's results: an agent's trajectories, each with the reward that running its actions gave."""

from rejudge.importers.exports import Export
from rejudge.importers.imported import Conversation, Imported, Rating, keep_fields
from rejudge.inputs.dataset import Item


def is_results(export: Export) -> bool:
    return export.has_keys("task_id", "reward", "traj", "info")


def read_results(export: Export, imported: Imported) -> None:
    """The source is the simulated user's instruction. The policy is the agent's system prompt, so it is in `traj`."""
    imported.description.setdefault("labelled_by", "construction")
    arm = imported.options.arm or export.path.stem
    for row in export.rows():
        item_id, info = row.name("task_id"), dict(row.cells["info"])
        if task := info.pop("task", None):  # a trial that crashed has none, and counts as a failure
            source = row.as_text("instruction", task.pop("instruction"))
            imported.add_item(row, Item(item_id, source, fields=keep_fields(task)))
        fields = row.others(("task_id", "traj", "trial")) | {"info": info}
        imported.own_fields.update(fields)
        sample = row.optional_name("trial") or imported.number_try(row, arm, item_id)
        imported.add_output(row, arm, item_id, Conversation(row.cells["traj"]), fields, sample=sample)
        if (reward := row.number("reward")) is not None:
            imported.add_rating(row, Rating(item_id, arm, sample, "reward", "1"), reward)
