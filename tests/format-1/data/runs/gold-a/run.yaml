arm: a
dataset_id: gold
