"""What every job is given."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rejudge.errors import RejudgeError
from rejudge.inputs.project import Project
from rejudge.workflow.stages import SETTINGS

if TYPE_CHECKING:
    from rejudge.workflow.build import Build, JudgeBuild


@dataclass
class Job:
    project: Project
    kind: str
    name: str
    log: list[str] = field(default_factory=list)

    @property
    def results(self) -> Path:
        return self.project.results(self.kind, self.name)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(json.loads((self.project.builds(self.kind, self.name) / SETTINGS).read_bytes()))

    def open_build(self, output: Path) -> "Build":
        """Read the users' files again. They must still give the hashes in the output's path."""
        from rejudge.inputs.config import build_config
        from rejudge.inputs.documents import PASSED
        from rejudge.workflow.kinds import open_build

        PASSED.update(self.settings["passed"])
        build = open_build(self.project, build_config(self.settings["config"]), self.kind, self.name)
        is_stage = output.is_relative_to(build.folder)
        found = output.parent.relative_to(build.folder).parts if is_stage else (output.stem,)
        expected = (
            build.set_id,
            build.pass_folder.name,
            None,
            build.table_id,
            build.summary_id if len(found) == 5 else None,
        )
        if any(ours not in (None, theirs) for ours, theirs in zip(expected, found, strict=False)):
            raise RejudgeError(f"The inputs of `{self.name}` changed during the build. Run the same command again.")
        return build

    def open_judge_build(self, output: Path) -> "JudgeBuild":
        from rejudge.workflow.build import JudgeBuild

        build = self.open_build(output)
        assert isinstance(build, JudgeBuild)
        return build
