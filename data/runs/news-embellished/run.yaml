dataset_id: news
arm: embellished
description: Model-written. The first sentence, then an invented claim.
