dataset_id: news
arm: rambling
description: Model-written. The first two sentences, with filler and a repeat.
