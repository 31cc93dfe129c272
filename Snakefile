# rejudge: re-measure frozen model outputs with LLM judges.
#
# Reads config/ and data/ from the working directory. For each scorer that is out of date, the target writes a ticket
# under .rejudge/<kind>/<scorer>/<invocation>/; buying turns it into receipts, and those into results at fixed paths.

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A checkout runs the package that lies beside this file.
if (Path(str(workflow.current_basedir)) / "scripts" / "rejudge").is_dir():
    sys.path.insert(0, str(Path(str(workflow.current_basedir)) / "scripts"))

from rejudge.workflow.front import Front, start_job

front = Front(config, workflow)


include: "rules/buy.smk"
include: "rules/results.smk"


# Judged runs, summary and report of every judge scorer.
rule judged_runs:
    default_target: True
    input:
        front.judged_runs,


rule validation_runs:
    """Each judge, measured against people's labels."""
    input:
        front.validation_runs,


rule rescored_runs:
    """Derived runs of every code scorer."""
    input:
        front.rescored_runs,


rule check:
    """Fail unless the judges are validated and hold, and every threshold is met. Buys nothing."""
    input:
        summaries=front.checked_results,
    log:
        ".rejudge/check.log",
    localrule: True
    params:
        job=start_job,
    shell:
        "{params.job} check {log:q} {input.summaries:q}"
