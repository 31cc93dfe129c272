arm: a
dataset_id: d
