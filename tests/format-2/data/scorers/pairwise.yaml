dataset_id: d
judges:
- family: openai
  max_tokens: 400
  model: gpt-6-luna
  name: luna
  price: &id001
    input: 2
    output: 10
  provider: lab
- family: qwen
  max_tokens: 400
  model: qwen-x
  name: qwen
  price: *id001
  provider: lab
kind: judge
mode: pairwise
protocol:
  noise_check_fraction: 0.1
  position_check_fraction: 0.1
scorer_id: pairwise
task:
  dimensions:
  - quality
