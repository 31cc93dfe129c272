# In:  a scorer, its items and its runs.
# Out: the judgement table.


rule freeze_set:
    input:
        texts=graph.texts_of_set,
    output:
        manifest="data/judging-sets/{set_id}.json",
    log:
        ".rejudge/sets/{set_id}.log",
    wildcard_constraints:
        set_id="[0-9a-f]+",
    localrule: True
    params:
        job=graph.start_job,
        owner=graph.owner_of_set,
    shell:
        "{params.job} freeze_set {params.owner:q} {log:q} {output.manifest:q}"


# The verdicts are no outputs, since Snakemake deletes those before a rerun. The lock names them.
# The plan lists the requests, as they were worked out to see what is missing.
rule buy_verdicts:
    input:
        manifest=ancient("data/judging-sets/{set_id}.json"),
        plan=ancient(PASS + "/plan.tsv"),
    output:
        lock=PURCHASE + "/verdicts-{shard}.lock",
    log:
        PURCHASE + "/buy-{shard}.log",
    params:
        job=graph.start_job,
    shell:
        "{params.job} buy_verdicts {wildcards.kind} {wildcards.scorer:q} {log:q} {output.lock:q}"


rule read_verdicts:
    input:
        locks=graph.locks,
        texts=graph.texts,
    output:
        table=TABLE + "/judgements.parquet",
        calls=TABLE + "/calls.parquet",
        outputs=TABLE + "/outputs.parquet",
    log:
        TABLE + "/read.log",
    wildcard_constraints:
        purchase=r"\w+-[1-9]\d*",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} read_verdicts {wildcards.kind} {wildcards.scorer:q} {log:q} {output.table:q}"


# A code scorer buys nothing, in 0 shards. Its lock names the project's files that its code imported or read.
rule score_with_code:
    input:
        texts=graph.texts,
    output:
        table=TABLE + "/judgements.parquet",
        calls=TABLE + "/calls.parquet",
        outputs=TABLE + "/outputs.parquet",
        lock=TABLE + "/files.lock",
    log:
        TABLE + "/score.log",
    wildcard_constraints:
        purchase=r"\w+-0",
    localrule: True
    params:
        job=graph.start_job,
    shell:
        "{params.job} score_with_code {wildcards.kind} {wildcards.scorer:q} {log:q} {output.table:q} {output.lock:q}"
