# In:  a ticket, and its receipts if anything had to be bought.
# Out: derived files at fixed paths, beside which each job writes a run folder per arm or judge.
#
# These rules are local: only the process that planned the build knows its ticket.


rule project_verdicts:
    input:
        unpack(front.tickets_of("judged")),
    output:
        summary="data/runs-judged/{scorer}/summary.json",
        page=report("data/runs-judged/{scorer}/report.html", category="Judged runs", labels={"scorer": "{scorer}"}),
    log:
        ".rejudge/judged/{scorer}/results.log",
    localrule: True
    params:
        job=start_job,
    shell:
        "{params.job} results {log:q} {input.ticket:q}"


rule measure_judges:
    input:
        unpack(front.tickets_of("validation")),
    output:
        block=".rejudge/calibrated/{scorer}/validation.yaml",
    log:
        ".rejudge/validation/{scorer}/results.log",
    localrule: True
    params:
        job=start_job,
    shell:
        "{params.job} results {log:q} {input.ticket:q}"


rule score_with_code:
    input:
        unpack(front.tickets_of("rescored")),
    output:
        summary="data/runs-rescored/{scorer}/summary.json",
    log:
        ".rejudge/rescored/{scorer}/results.log",
    localrule: True
    params:
        job=start_job,
    shell:
        "{params.job} results {log:q} {input.ticket:q}"
