# rejudge: re-measure frozen model outputs with LLM judges.
#
# Reads config/ and data/. Each stage lies in a folder named by a hash of its inputs and of the code that derives it,
# so a file that exists is current. The last stage copies the results to fixed paths under data/.

import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A checkout runs the package that lies beside this file.
if (Path(str(workflow.current_basedir)) / "scripts" / "rejudge").is_dir():
    sys.path.insert(0, str(Path(str(workflow.current_basedir)) / "scripts"))

from rejudge.workflow.graph import Graph

graph = Graph.of(config, workflow, ancient)

PASS = ".rejudge/{kind}/{scorer}/{set_id}/{pass_id}"  # the texts; the question, the judges and the protocol
PURCHASE = PASS + "/{purchase}"  # the verdicts that the store holds for them
TABLE = PURCHASE + "/{table_id}"  # the code that reads those
SUMMARY = TABLE + "/{summary_id}"  # labels, ratings and the code of the statistics
REPORT = SUMMARY + "/{report_id}"  # the code that draws the page


include: "rules/judge.smk"
include: "rules/summarise.smk"
include: "rules/publish.smk"


# Judged runs, summary and report of every judge scorer.
rule judged_runs:
    default_target: True
    input:
        graph.judged_runs,


rule validation_runs:
    """Each judge, measured against people's labels."""
    input:
        graph.validation_runs,


rule rescored_runs:
    """Derived runs of every code scorer."""
    input:
        graph.rescored_runs,


rule comparisons:
    """Each scorer's `comparisons`: whether one arm may replace another."""
    input:
        graph.comparisons,


rule results_to_check:
    """What `rejudge check` reads. Buys nothing."""
    input:
        graph.checked_results,


rule check:
    """Fail unless the judges are validated and hold, and every comparison and threshold is met. Buys nothing."""
    input:
        summaries=graph.checked_results,
    log:
        ".rejudge/check.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} check - - {log:q} {input.summaries:q}"
