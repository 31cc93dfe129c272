# In:  the stages of a build, and a pointer that is new whenever the public files differ from them.
# Out: the public files, at fixed paths.


rule publish:
    input:
        unpack(graph.stages_of("judged")),
    output:
        summary="data/runs-judged/{scorer}/summary.json",
        page=report("data/runs-judged/{scorer}/report.html", category="Judged runs", labels={"scorer": "{scorer}"}),
        table="data/runs-judged/{scorer}/judgements.parquet",
        calls="data/runs-judged/{scorer}/calls.parquet",
        outputs="data/runs-judged/{scorer}/outputs.parquet",
        origin="data/runs-judged/{scorer}/origin.json",
    log:
        ".rejudge/judged/{scorer}/publish.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} publish judged {wildcards.scorer:q} {log:q} {input:q}"


rule publish_rescored:
    input:
        unpack(graph.stages_of("rescored")),
    output:
        summary="data/runs-rescored/{scorer}/summary.json",
        table="data/runs-rescored/{scorer}/judgements.parquet",
        outputs="data/runs-rescored/{scorer}/outputs.parquet",
        origin="data/runs-rescored/{scorer}/origin.json",
    log:
        ".rejudge/rescored/{scorer}/publish.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} publish rescored {wildcards.scorer:q} {log:q} {input:q}"


rule publish_comparison:
    input:
        unpack(graph.stages_of("compared")),
    output:
        summary="data/runs-compared/{scorer}/summary.json",
        comment="data/runs-compared/{scorer}/comment.md",
        table="data/runs-compared/{scorer}/judgements.parquet",
    log:
        ".rejudge/compared/{scorer}/publish.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} publish compared {wildcards.scorer:q} {log:q} {input:q}"


# It also writes data/validations/<run_id>/run.json, whose name is the hash of its content.
rule publish_validation:
    input:
        unpack(graph.stages_of("validation")),
    output:
        block=".rejudge/calibrated/{scorer}/validation.yaml",
        summary=".rejudge/calibrated/{scorer}/summary.json",
        page=report(
            ".rejudge/calibrated/{scorer}/calibration.html", category="Validation", labels={"scorer": "{scorer}"}
        ),
    log:
        ".rejudge/validation/{scorer}/publish.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} publish validation {wildcards.scorer:q} {log:q} {input:q}"


# The rules above write every arm's files, but cannot declare them, since arms differ by scorer.
# This one makes each a target, for rules of your own.
rule publish_run:
    input:
        unpack(graph.stages_of()),
        published=ancient("data/runs-{kind}/{scorer}/summary.json"),
    output:
        run="data/runs-{kind}/{scorer}/{arm}/{file}",
    log:
        ".rejudge/{kind}/{scorer}/{arm}.{file}.log",
    wildcard_constraints:
        kind="judged|rescored",
        scorer="[^/]+",
        arm="[^/]+",
        file=r"scores\.jsonl|run\.yaml",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} publish_run {wildcards.kind} {wildcards.scorer:q} {log:q} {input.files:q} {output.run:q}"


# `publish` writes this page too, once there are two scorers.
rule render_index:
    input:
        reports=graph.judged_runs,
    output:
        page="data/runs-judged/index.html",
    log:
        ".rejudge/index.log",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} render_index - - {log:q}"
