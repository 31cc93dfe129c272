"""What differs between grading, picking and comparing pairs: one module per mode, behind `Mode`."""

from rejudge.inputs.task import Task
from rejudge.modes.base import Mode
from rejudge.modes.grade import Grade
from rejudge.modes.pairwise import Pairwise
from rejudge.modes.pick import Pick
from rejudge.modes.rubric import RubricGrade

_MODES: dict[str, type[Mode]] = {"grade": Grade, "pick": Pick, "pairwise": Pairwise}


def build_mode(name: str, task: Task) -> Mode:
    return RubricGrade(task) if task.rubric else _MODES[name](task)
