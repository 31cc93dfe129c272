dataset_id: news
arm: careful
description: Model-written. A faithful summary of the main facts.
