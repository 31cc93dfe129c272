# The judges see all six summaries of an item and name the best.
scorer_id: news-pick
kind: judge
dataset_id: news
mode: pick
task:
  source_label: ARTICLE
  output_label: SUMMARIES
  shows: {references: GOLD SUMMARY}
  reasons: true
  dimensions:
    completeness: Does it give the facts that the gold summary gives?
    focus: Does it keep to the main story, with nothing invented, nothing trivial and no filler?
judges:  # fake: they count words, offline and at no cost
  - {name: first, provider: fake, model: fake-a, family: fake-a, max_tokens: 1024}
  - {name: second, provider: fake, model: fake-b, family: fake-b, max_tokens: 1024}
protocol:
  outputs_per_call: 16
  position_check_fraction: 0.1
  noise_check_fraction: 0.1
