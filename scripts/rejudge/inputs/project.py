"""Where things are in a project folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from rejudge.errors import InputError
from rejudge.inputs.folders import is_present, list_folder


def check_id(value: str, what: str) -> str:
    """Ids name files and folders, so they must not lead anywhere else."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", value):
        raise InputError(f"{what} {value!r} cannot name a file. Use up to 100 letters, digits, `_`, `.` and `-`.")
    return value


@dataclass(frozen=True)
class Project:
    root: Path = Path()

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def config(self) -> Path:
        return self.root / "config" / "config.yaml"

    @property
    def scratch(self) -> Path:
        """The ledger and the stages of builds; never committed."""
        return self.root / ".rejudge"

    @property
    def verdicts(self) -> Path:
        return self.data / "judge-verdicts"

    def dataset(self, dataset_id: str) -> Path:
        return self.data / "datasets" / check_id(dataset_id, "The dataset id")

    def scorer(self, scorer_id: str) -> Path:
        path = self.data / "scorers" / f"{check_id(scorer_id, 'The scorer id')}.yaml"
        return path.with_suffix(".yml") if not is_present(path) and is_present(path.with_suffix(".yml")) else path

    def scorer_ids(self) -> list[str]:
        return sorted({path.stem for path in list_folder(self.data / "scorers", "*.y*ml")})

    def builds(self, kind: str, name: str) -> Path:
        """Holds the stages of a build. `name` is a scorer's id, perhaps with more after an `@`."""
        return self.scratch / kind / "@".join(check_id(part, "The id") for part in name.split("@"))

    def results(self, kind: str, name: str) -> Path:
        """The fixed, public folder of a build's results."""
        top = self.scratch / "calibrated" if kind == "validation" else self.data / f"runs-{kind}"
        return top / self.builds(kind, name).name

    def judged(self, scorer_id: str) -> Path:
        return self.results("judged", scorer_id)

    def validation(self, run_id: str) -> Path:
        return self.data / "validations" / check_id(run_id, "The validation run id") / "run.json"

    def calibrated(self, scorer_id: str) -> Path:
        """Holds the `validation` block that a scorer's latest validation runs come to."""
        return self.results("validation", scorer_id)

    def audit(self, scorer_id: str) -> Path:
        return self.data / "audits" / check_id(scorer_id, "The scorer id")

    def inside_data(self, relative: str, origin: str) -> Path:
        """A file that a scorer names. Its text may be sent to a provider, so links are followed before the check."""
        path = self.data / relative
        if not path.resolve().is_relative_to(self.data.resolve()):
            raise InputError(f"{origin}: {relative!r} lies outside {self.data}/. Move the file there.")
        if not path.is_file():
            raise InputError(f"{origin}: there is no file {path}. Give its path under {self.data}/.")
        return path
