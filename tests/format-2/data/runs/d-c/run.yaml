arm: c
dataset_id: d
