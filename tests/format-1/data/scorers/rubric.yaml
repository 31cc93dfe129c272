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
mode: grade
protocol:
  noise_check_fraction: 0.1
  position_check_fraction: 0.1
scorer_id: rubric
task:
  rubric:
    criterion: Is it good?
    levels:
      1: level 1
      2: level 2
      3: level 3
      4: level 4
      5: level 5
    name: quality
    version: 1
