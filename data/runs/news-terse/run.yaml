dataset_id: news
arm: terse
description: Model-written. A few words with no detail.
