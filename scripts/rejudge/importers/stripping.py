"""Taking thinking blocks out of imported outputs. What is taken is kept, in the field `thinking`."""

from rejudge.importers.imported import Imported
from rejudge.inputs.messages import render_transcript
from rejudge.inputs.thinking import find_thoughts, strip_thinking, strip_thinking_parts


def strip_outputs(imported: Imported) -> None:
    imported.own_fields.add("thinking")
    for arm, tries in imported.outputs.items():
        stripped = 0
        for (item_id, _), output in tries.items():
            if output.text is None or not (thoughts := find_thoughts(output.text)):
                continue
            if output.messages is None:
                is_unmarked = output.text.startswith("Thinking: ") and "\nSignature: " not in output.text
                output.text = strip_thinking(output.text)
                if is_unmarked and "\n\n" in output.text:
                    imported.note(
                        "promptfoo does not mark where `Thinking:` ends, so only its first paragraph was removed. "
                        "Export with `showThinking: false`, or check what is left",
                        item_id,
                    )
            else:
                output.messages = strip_thinking_parts(output.messages)
                output.text = render_transcript(output.messages)
            output.fields, output.short = (output.fields or {}) | {"thinking": "\n\n".join(thoughts)}, None
            stripped += 1
        if stripped:
            imported.note(f"Stripped the thinking from {stripped:,} of the outputs of {arm}.")
