arm: d
dataset_id: gold
