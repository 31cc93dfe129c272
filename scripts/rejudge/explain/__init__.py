"""`rejudge explain`: the judges' reasons for an arm's low scores, sorted by a model into a few kinds of failure."""
