dataset_id: news
arm: off-topic
description: Model-written. The article's least important sentence.
