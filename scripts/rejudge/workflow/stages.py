"""Where a build's stages lie. Each folder is named by a hash of what its files depend on; the Snakefile has a map."""

import shutil
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

POINTER = "pointer"
SETTINGS = "settings.json"  # of the invocation that is running, for its jobs

_PACKAGE = Path(__file__).parents[1]
_KEPT = 3  # folders of each stage, so that going back a step or two rebuilds nothing

# The code behind each stage, beside that of the stages before it. Snakemake does not see edits to imported code.
PLAN_CODE = ("hashing.py", "inputs", "modes", "plan")
TABLE_CODE = ("files.py", "store", "score", "workflow")
SUMMARY_CODE = ("display.py", "errors.py", "stats", "gate", "audit", "results", "decide")
REPORT_CODE = ("explain", "report")


@cache
def hash_code(names: tuple[str, ...]) -> str:
    digest = sha256()
    for name in names:
        for path in sorted((_PACKAGE / name).rglob("[!.]*.*")) or [_PACKAGE / name]:
            if "__pycache__" not in path.parts:
                digest.update(f"{path.relative_to(_PACKAGE)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Stages:
    table: Path
    summary: Path
    page: Path | None

    @property
    def files(self) -> Path:
        """Beside the summary: `results/` for the public folder, `data/` for what is committed, and a message."""
        return self.summary.with_name("files")

    @property
    def purchase(self) -> Path:
        return self.table.parents[1]


def remove_old_stages(top: Path, newest: Path) -> None:
    """At each level between the two folders, keep the one in use and the latest others."""
    for folder in [newest, *newest.parents][: len(newest.relative_to(top).parts)]:
        others = [other for other in folder.parent.glob("*/") if other.name not in (folder.name, "files")]
        for old in sorted(others, key=lambda other: -other.stat().st_mtime)[_KEPT - 1 :]:
            shutil.rmtree(old, ignore_errors=True)
