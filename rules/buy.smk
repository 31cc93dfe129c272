# In:  a ticket.
# Out: a receipt for each shard. The verdicts are not declared: Snakemake deletes outputs before a rerun.


rule buy_verdicts:
    input:
        ticket=".rejudge/{kind}/{scorer}/{invocation}/ticket.json",
    output:
        receipt=".rejudge/{kind}/{scorer}/{invocation}/{shard}.receipt",
    log:
        ".rejudge/{kind}/{scorer}/{invocation}/{shard}.log",
    params:
        job=start_job,
    shell:
        "{params.job} buy {log:q} {input.ticket:q} {wildcards.shard} {output.receipt:q}"
