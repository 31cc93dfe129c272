dataset_id: news
arm: lead
description: Model-written. The article's first sentence.
