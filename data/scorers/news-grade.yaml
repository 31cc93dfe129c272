# Each summary gets 1 to 5 for coherence, consistency, fluency and relevance: the default task.
scorer_id: news-grade
kind: judge
dataset_id: news
mode: grade
judges:  # fake: they count words, offline and at no cost
  - {name: first, provider: fake, model: fake-a, family: fake-a, max_tokens: 1024}
  - {name: second, provider: fake, model: fake-b, family: fake-b, max_tokens: 1024}
protocol:
  outputs_per_call: 16
  position_check_fraction: 0.1
  noise_check_fraction: 0.1
