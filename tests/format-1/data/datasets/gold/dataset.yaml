description: Simulated ratings. They say "people" only so that the gate can be tested.
labelled_by: people
