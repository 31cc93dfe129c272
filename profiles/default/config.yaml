# After a kill the same command resumes: rejudge's own locks die with their process.
nolock: true
rerun-incomplete: true
# A scorer that stops does not hold back the results of the others.
keep-going: true
# There are few jobs, so the default solver would only cost time.
scheduler: greedy
# Snakemake's default rate, over a shorter span: it waits one span out before it exits.
max-jobs-per-timespan: 10/100ms
