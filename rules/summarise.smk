# In:  the judgement table, and people's labels and ratings.
# Out: the summary, a run per arm or judge, and the page. No verdict is read.


rule summarise:
    input:
        table=TABLE + "/judgements.parquet",
        labels=graph.labels,
    output:
        summary=SUMMARY + "/summary.json",
        files=directory(SUMMARY + "/files"),
    log:
        SUMMARY + "/summarise.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} summarise {wildcards.kind} {wildcards.scorer:q} {log:q} {input.table:q} {output:q}"


rule render_report:
    input:
        table=TABLE + "/judgements.parquet",
        summary=SUMMARY + "/summary.json",
    output:
        page=REPORT + "/report.html",
    log:
        REPORT + "/render.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} render_report {wildcards.kind} {wildcards.scorer:q} {log:q} {input:q} {output.page:q}"
