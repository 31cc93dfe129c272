scorer_id: "$scorer_id"
kind: judge
dataset_id: "$dataset_id"
mode: $mode  # grade, pick or pairwise

# At least two families. Fake judges count words: they show the workflow, and can never pass the gate.
judges:
  - {name: first, provider: fake, model: fake-a, family: fake-a}
  - {name: second, provider: fake, model: fake-b, family: fake-b}
  # For a real ranking, put these in their place, and set OPENAI_API_KEY and ANTHROPIC_API_KEY:
  # - {name: luna, provider: openai, model: gpt-6-luna, family: openai, max_tokens: 2048}
  # - {name: haiku, provider: anthropic, model: claude-haiku-5-5, family: anthropic, max_tokens: 2048}
  # A server of your own:
  # - {name: local, provider: ollama, model: qwen3, family: qwen, price: {input: 0, output: 0}}

# What the judges are asked. Any change here asks them all again.
task:
  source_label: REQUEST
  output_label: RESPONSES
  dimensions:
    correctness: Is everything that it says true, and supported by the request?
    helpfulness: Does it do what was asked, completely and clearly?
  scale: [1, 5]

protocol:
  outputs_per_call: $block
  position_check_fraction: 0.1  # of the items are shown again in another order
  noise_check_fraction: 0.1  # of the items are asked twice

# The most that all the verdicts of this pass may cost.
cost_cap_usd: 10

# To pass the gate, name a dataset that people have labelled, and run `rejudge calibrate --write`.
# validation:
#   dataset_id: summeval
