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
- family: anthropic
  max_tokens: 400
  model: claude-sonnet-5-6
  name: claude
  price: *id001
  provider: lab2
kind: judge
mode: grade
protocol:
  noise_check_fraction: 0.1
  position_check_fraction: 0.1
scorer_id: grade
task:
  dimensions:
  - quality
