"""What differs between grading, picking, comparing pairs and checking criteria: a module each, behind `Mode`."""

from rejudge.inputs.task import Task
from rejudge.modes.base import Mode
from rejudge.modes.checklist import Checklist
from rejudge.modes.grade import Grade
from rejudge.modes.pairwise import Pairwise
from rejudge.modes.pick import Pick
from rejudge.modes.rubric import RubricGrade

MODES: dict[str, type[Mode]] = {"grade": Grade, "pick": Pick, "pairwise": Pairwise, "checklist": Checklist}


def build_mode(name: str, task: Task) -> Mode:
    return RubricGrade(task) if task.rubric and name == "grade" else MODES[name](task)
