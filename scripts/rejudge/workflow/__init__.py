"""The Snakemake front: what is out of date, and the jobs that rebuild it."""
