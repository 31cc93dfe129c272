arm: b
dataset_id: d
