dataset_id: news
arm: careful
family: fake-a
description: Model-written. A faithful summary of the main facts.
