# After a kill the same command resumes: rejudge's own locks die with their process.
nolock: true
rerun-incomplete: true
# A scorer that stops does not hold back the results of the others.
keep-going: true
# There are few jobs, so the default solver would only cost time.
scheduler: greedy
