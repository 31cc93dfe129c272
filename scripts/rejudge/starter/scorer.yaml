scorer_id: "$scorer_id"
kind: judge
dataset_id: "$dataset_id"
mode: $mode  # one of $modes

# At least two families. Fake judges count words: they show the workflow, and can never pass the gate.
judges:
$judges
  # For a real ranking, use judges like these, and set OPENAI_API_KEY and ANTHROPIC_API_KEY:
  # - {name: luna, provider: openai, model: gpt-6-luna, family: openai}
  # - {name: haiku, provider: anthropic, model: claude-haiku-5-5, family: anthropic}
  # A server of your own:
  # - {name: local, provider: ollama, model: qwen3, family: qwen, price: {input: 0, output: 0}}

# What the judges are asked. A change of wording here asks them all again.
$task

protocol:
$protocol

# The most that all the verdicts of this pass may cost.
cost_cap_usd: 10

# To pass the gate, the judges must agree with labels. `rejudge calibrate --write` measures that.
$validation
